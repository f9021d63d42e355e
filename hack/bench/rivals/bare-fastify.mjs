// The ceiling: TLS, JSON in and JSON out, with no state, logs or metrics, and the least rule that can refuse.
import { readFileSync } from "node:fs";
import fastify from "fastify";

const [port, cert, key] = process.argv.slice(2);
const app = fastify({ https: { cert: readFileSync(cert), key: readFileSync(key) } });

app.get("/health", () => "ok");
app.post("/", ({ body: { request } }) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  response: {
    uid: request.uid,
    allowed: request.object.spec.hostnames.every((name) => name.endsWith(`.${request.namespace}.example.com`)),
  },
}));
await app.listen({ host: "127.0.0.1", port: Number(port) });

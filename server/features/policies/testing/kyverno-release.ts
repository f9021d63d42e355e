// A stand-in for a running Kyverno: a Helm release that owns CRDs and policies, and a webhook that enforces them.
import { once } from "node:events";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { newAuthority, newLeaf } from "../../../../test/certificates.ts";
import { CHART, helm } from "../../../../test/helm/helm.ts";
import { lacksLabel, validating } from "../../../../test/policies/cluster.ts";
import { kinds } from "../../../kube/kinds.ts";
import { classic, on } from "./classic.ts";

/** Each is the name of a policy, and the label of a ConfigMap that it forbids. */
export const FORBIDDEN = Array.from({ length: 50 }, (_, index) => `forbidden-${index}`);

const CRDS = ["clusterpolicies", "validatingpolicies", "policyreports", "clusterpolicyreports"];

function policyAgainst(label, index) {
  if (index % 2 === 1) return validating(label, lacksLabel(label));
  const pattern = { metadata: { "=(labels)": { [`X(${label})`]: "null" } } };
  return classic(label, { match: on("ConfigMap"), validate: { message: "No.", pattern } });
}

const labels = { "app.kubernetes.io/part-of": "kyverno", "app.kubernetes.io/component": "admission-controller" };
const DEPLOYMENT = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "kyverno-admission-controller", labels },
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "kyverno", image: "kyverno" }] } },
  },
};

export async function installRelease(plane, dir, settings) {
  const write = (file, objects) =>
    writeFileSync(join(dir, file), objects.map((one) => JSON.stringify(one)).join("\n---\n"));
  const upgrade = async () =>
    expect(
      await helm(["upgrade", "--install", "kyverno", dir, "-n=kyverno", "--create-namespace"], plane),
    ).toMatchObject({ code: 0 });
  mkdirSync(join(dir, "templates"), { recursive: true });
  write("Chart.yaml", [{ apiVersion: "v2", name: "kyverno", version: "1.0.0" }]);
  for (const name of CRDS) copyFileSync(join(CHART, "files", `${name}.yaml`), join(dir, "templates", `${name}.yaml`));
  const configMap = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "kyverno" }, data: settings };
  write("templates/kyverno.yaml", [DEPLOYMENT, configMap]);
  await upgrade();
  // Helm can make a policy only once its kind is served.
  await plane.kubectl(["wait", "--for=condition=Established", "crds", "--all"]);
  write("templates/policies.yaml", FORBIDDEN.map(policyAgainst));
  await upgrade();
}

export const STAND_IN_REFUSAL = "The stand-in says no.";

async function answer(incoming, reply) {
  const { request, ...review } = await json(incoming);
  const allowed = !FORBIDDEN.some((label) => label in (request.object.metadata.labels ?? {}));
  const response = { uid: request.uid, allowed, status: allowed ? undefined : { message: STAND_IN_REFUSAL } };
  reply.setHeader("content-type", "application/json").end(JSON.stringify({ ...review, response }));
}

export async function startWebhook(client, signal) {
  const authority = await newAuthority();
  const server = createServer(await newLeaf(authority, "127.0.0.1"), (incoming, reply) => {
    answer(incoming, reply).catch(() => reply.destroy());
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, signal }), "listening");
  const webhook = {
    name: "validate.kyverno.svc-fail",
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE", "UPDATE"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  await client.create(kinds.ValidatingWebhookConfiguration, {
    metadata: {
      name: "kyverno-resource-validating-webhook-cfg",
      labels: { "webhook.kyverno.io/managed-by": "kyverno" },
    },
    webhooks: [webhook],
  });
}

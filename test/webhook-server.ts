import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { createServer, type ServerOptions } from "node:https";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { LOOPBACK, reservePort } from "../server/dev/ports.ts";
import type { AdmissionRequest } from "../server/kube/admission-review.ts";
import { testSignal } from "./scratch.ts";

export interface Call {
  request: AdmissionRequest;
  path: string;
  fromApiServer: boolean;
  /** For answers that are not a review. */
  raw: ServerResponse;
}

/** Returns the fields of the response, or nothing if it has dealt with `raw` or means never to answer. */
export type Handler = (call: Call) => object | void;

export const admit: Handler = () => ({ allowed: true });

export const patching = (...operations: object[]) => ({
  allowed: true,
  patchType: "JSONPatch",
  patch: btoa(JSON.stringify(operations)),
});

/** A webhook that knows nothing of Gatehouse, on loopback until the test ends. */
export async function startWebhook(
  tls: ServerOptions,
  handle = admit,
  host = LOOPBACK,
): Promise<{ port: number; calls: Call[] }> {
  const calls: Call[] = [];
  const server = createServer(tls, (incoming, raw) => {
    const answer = (review: unknown) => {
      const { apiVersion, kind, request } = review as { apiVersion: string; kind: string; request: AdmissionRequest };
      const fromApiServer = incoming.headers["user-agent"] === "kube-apiserver-admission";
      const call = { request, raw, fromApiServer, path: incoming.url?.split("?")[0] ?? "" };
      calls.push(call);
      const response = handle(call);
      if (response) raw.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...response } }));
    };
    json(incoming).then(answer, () => raw.destroy());
  });
  const port = await reservePort(testSignal());
  await once(server.listen(port, host), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { port, calls };
}

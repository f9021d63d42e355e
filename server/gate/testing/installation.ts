import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { newAuthority, newLeaf } from "../../../test/certificates.ts";
import { createForTest } from "../../../test/create.ts";
import type { Installation } from "../../config/installation.ts";
import { LOOPBACK } from "../../dev/ports.ts";
import { ENTRIES_PATH, type Advertisement } from "../../entries/entry.ts";
import { formatEvidence, nonceOf } from "../../entries/evidence.ts";
import { ENVELOPE, type AdmissionRequest } from "../../kube/admission-review.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { resource, type Metadata } from "../../kube/object.ts";
import { CONFIGURATIONS } from "../../probe/configurations.ts";
import { REPLICAS_ANNOTATION } from "../../probe/replicas.ts";
import { rule } from "./stage.ts";

const PATH = "/validate/configmaps";
const SETTINGS = {
  rules: [{ ...rule("configmaps"), scope: "*" }],
  failurePolicy: "Fail",
  sideEffects: "None",
  admissionReviewVersions: ["v1"],
  namespaceSelector: {},
};

/** How the replica answers. A test may change it at any time. */
export interface Script extends Pick<Advertisement, "degraded" | "enforcing"> {
  evidence: boolean;
  allowed: boolean;
}

/** Registers an installation of one entry and one scripted replica, until the test ends. */
export async function startInstallation(
  client: KubeClient,
  { name, namespace, webhook, serverName, probeNamespace }: Installation,
  metadata: Metadata = {},
  additions = {},
): Promise<Script> {
  const script: Script = { evidence: true, allowed: true };
  const identity = { replica: `${name}-0`, ruleSet: name };
  const object = { metadata: { namespace: probeNamespace, name: "probe" } };
  const probe = { resource: resource("v1", "ConfigMap"), operation: "CREATE", object };
  const entry = {
    name: "configmaps.validate.gatehouse.dev",
    phase: "validate",
    path: PATH,
    rules: ["quota"],
    webhook: SETTINGS,
    probe,
  };

  async function answer(call: IncomingMessage) {
    if (call.url === ENTRIES_PATH)
      return { ...identity, entries: [entry], degraded: script.degraded, enforcing: script.enforcing };
    const { request } = (await json(call)) as { request: AdmissionRequest };
    const evidence = formatEvidence({ ...identity, path: PATH, nonce: nonceOf(request) ?? "" });
    return {
      ...ENVELOPE,
      response: { uid: request.uid, allowed: script.allowed, warnings: script.evidence ? [evidence] : [] },
    };
  }
  const ca = await newAuthority();
  const server = createServer(await newLeaf(ca, serverName), (call, reply) => {
    answer(call).then(
      (body) => reply.end(JSON.stringify(body)),
      () => reply.destroy(),
    );
  });
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;

  const replicas = JSON.stringify([{ name: identity.replica, host: LOOPBACK, port, ready: true }]);
  await createForTest(client, kinds.Service, {
    metadata: { namespace, name: webhook, annotations: { [REPLICAS_ANNOTATION]: replicas } },
    spec: { type: "ExternalName", externalName: LOOPBACK },
  });
  const clientConfig = { service: { namespace, name: webhook, port, path: PATH }, caBundle: btoa(ca.cert) };
  await createForTest(client, CONFIGURATIONS.validate, {
    metadata: { ...metadata, name },
    webhooks: [{ ...SETTINGS, ...additions, name: entry.name, clientConfig }],
  });
  return script;
}

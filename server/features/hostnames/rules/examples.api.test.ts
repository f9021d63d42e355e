// Gateway API's own examples, through the whole system, with the real CRDs.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { getDomain } from "tldts";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { strictHostnames } from "../../../../test/hostnames/strict.ts";
import { startSystem } from "../../../../test/system.ts";
import { pathOf } from "../../../kube/client.ts";
import { kinds } from "../../../kube/kinds.ts";
import { resource } from "../../../kube/object.ts";
import { readObjects } from "../../../manifests/parse.ts";
import { DOMAINS, ROUTING_KINDS } from "../model/resources.ts";
import { gatewayApiFolder } from "./testing/gateway-api.ts";

const gatewayCrds = gatewayApiFolder("GATEWAY_API_CRDS");
const folder = gatewayApiFolder("GATEWAY_API_EXAMPLES");

const files = folder ? readdirSync(folder, { recursive: true }).filter((file) => /\.ya?ml$/.test(file)) : [];
const manifests = await Promise.all(
  files.map(async (file) => ({ file, objects: await readObjects(join(folder, file)) })),
);

const namespaceOf = ({ metadata }) => metadata.namespace ?? "default";
const isCarrier = (object) => ROUTING_KINDS.some(({ kind }) => kind === object.kind);

// What the design asks for, written out again from the objects alone.
const hostnamesOf = ({ spec }) => spec.hostnames ?? spec.listeners?.flatMap(({ hostname }) => hostname ?? []) ?? [];

function hostlessCodes(object) {
  const { listeners, hostnames, parentRefs = [] } = object.spec;
  if (listeners) {
    const catchAll = listeners.filter(({ hostname, protocol }) => !hostname && !["TCP", "UDP"].includes(protocol));
    return catchAll.map(() => "hostname-required/listener");
  }
  const foreign = parentRefs.filter(
    ({ kind, namespace }) => namespace && namespace !== namespaceOf(object) && kind !== "Service",
  );
  return hostnames ? [] : foreign.map(() => "hostname-required/foreign-parent");
}

describe.skipIf(!gatewayCrds || !folder)("Gateway API's examples", () => {
  const everything = manifests.flatMap(({ objects }) => objects);
  const namespaces = [...new Set(everything.map(namespaceOf))];
  let system;

  beforeAll(async () => {
    system = await startSystem({ gatewayCrds, config: strictHostnames(), replicas: 1, controllers: 1 });
    for (const name of [...namespaces, "owner", "stranger"])
      await system.client.apply(kinds.Namespace, { metadata: { name } }, "test");

    const names = new Set(
      everything
        .filter(isCarrier)
        .flatMap(hostnamesOf)
        .map((host) => getDomain(host.replace("*.", ""))),
    );
    for (const name of names) {
      const spec = { domainName: name, sharedWith: namespaces };
      await system.client.create(DOMAINS, { metadata: { namespace: "owner", name }, spec });
    }
    expect(await system.kubectl(["wait", "domains", "--all", "-n", "owner", "--for=condition=Ready"])).toMatchObject({
      code: 0,
    });
  });
  afterAll(() => system?.stop());

  /** The codes with which Gatehouse refuses the object. Any other failure fails the test. */
  async function refusalsOf(object, namespace) {
    const clusterScoped = ["Namespace", "GatewayClass"].includes(object.kind);
    const path = pathOf(resource(object.apiVersion, object.kind, { clusterScoped }), {
      namespace,
      name: object.metadata.name,
    });
    const { status, body } = await system.client.send({
      method: "PATCH",
      path,
      query: { dryRun: "All", fieldManager: "test" },
      headers: { "content-type": "application/apply-patch+yaml" },
      body: { ...object, metadata: { ...object.metadata, namespace: clusterScoped ? undefined : namespace } },
    });
    if (status < 300) return [];
    expect(body).toMatchObject({ code: 403, message: expect.not.stringContaining("could not decide") });
    return [...body.message.matchAll(/\[([\w-]+\/[\w-]+)\]$/gm)].map(([, code]) => code);
  }

  test("hold every kind of Gateway API that carries a hostname", () => {
    expect(new Set(everything.filter(isCarrier).map(({ kind }) => kind)).size).toBe(5);
  });

  test.for(manifests)(
    "$file is refused only for host-less parts, and in a stranger's namespace for each hostname",
    async ({ objects }) => {
      for (const object of objects) {
        expect(await refusalsOf(object, namespaceOf(object))).toEqual(isCarrier(object) ? hostlessCodes(object) : []);
        if (!isCarrier(object) || hostnamesOf(object).length === 0) continue;
        const taken = (await refusalsOf(object, "stranger")).filter((code) => code === "hostname-ownership/taken");
        expect(taken).toHaveLength(hostnamesOf(object).length);
      }
    },
  );
});

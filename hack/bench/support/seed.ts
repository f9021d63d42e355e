import { randomUUID } from "node:crypto";
import type { ControlPlane } from "../../../server/dev/control-plane/control-plane.ts";
import { waitUntil } from "../../../server/dev/wait.ts";
import { granted } from "../../../server/features/hostnames/grants/conditions.ts";
import { specFor } from "../../../server/features/hostnames/grants/plan.ts";
import { domainRecord } from "../../../server/features/hostnames/grants/records.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../../../server/features/hostnames/model/resources.ts";
import type { KubeClient } from "../../../server/kube/client.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import { keyOf, type KubeObject, type Resource } from "../../../server/kube/object.ts";
import { figure } from "./report.ts";
import { inParallel, type Tenant } from "./tenants.ts";

/** etcd takes 128 operations in a transaction, and each tenant needs two. */
const BATCH = 64;

/**
 * Stores each tenant's namespace, Domain and claim as a controller leaves them. The first go through the API server,
 * and the rest are copied from those straight into its etcd, which takes a tenth of the time.
 */
export async function seed({ client, etcdUrl }: ControlPlane, tenants: readonly Tenant[]): Promise<void> {
  const [first, ...rest] = tenants;
  if (!first) return;
  console.error(`Storing ${figure(tenants.length)} Domains`);
  const namespaces = new Set(tenants.map(({ namespace }) => namespace));
  await inParallel(namespaces, (name) => client.apply(kinds.Namespace, { metadata: { name } }, "bench"));
  const model = await storeGranted(client, first);

  const putsFor = ({ namespace, domain: name }: Tenant) => {
    const domain = copyOf(model.domain, { namespace, name });
    domain.spec.domainName = name;
    Object.assign(domain.status?.conditions?.[0] ?? {}, granted(name));
    const claim = { ...copyOf(model.claim, { name }), spec: specFor(domainRecord(domain), "Granted") };
    return [put(DOMAINS, domain), put(DOMAIN_CLAIMS, claim)];
  };
  for (let start = 0; start < rest.length; start += BATCH) {
    const body = JSON.stringify({ success: rest.slice(start, start + BATCH).flatMap(putsFor) });
    const reply = await fetch(`${etcdUrl}/v3/kv/txn`, { method: "POST", body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`etcd refused a write: ${text}`);
  }

  const { namespace, domain: name } = rest.at(-1) ?? first;
  for (const kind of [DOMAINS, DOMAIN_CLAIMS] as Resource<KubeObject>[]) {
    const cached = () => client.get(kind, { namespace, name }, { query: { resourceVersion: "0" } });
    await waitUntil(`the API server's cache has every ${kind.kind}`, async () => (await cached()) !== undefined);
  }
}

async function storeGranted(client: KubeClient, { namespace, domain: name }: Tenant) {
  const created = await client.create(DOMAINS, { metadata: { namespace, name }, spec: { domainName: name } });
  const spec = specFor(domainRecord(created), "Granted");
  const claim = await client.create(DOMAIN_CLAIMS, { metadata: { name }, spec });
  const ready = { ...granted(name), observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z" };
  const status = { conditions: [ready] };
  return { claim, domain: await client.replace(DOMAINS, { ...created, status }, { subresource: "status" }) };
}

function copyOf<T extends KubeObject>(object: T, ref: { name: string; namespace?: string }): T {
  const metadata = { ...object.metadata, ...ref, uid: randomUUID(), resourceVersion: undefined };
  return structuredClone({ ...object, metadata });
}

function put({ group, plural }: Resource<KubeObject>, object: KubeObject) {
  const key = `/registry/${group}/${plural}/${keyOf(object.metadata)}`;
  return { requestPut: { key: btoa(key), value: btoa(JSON.stringify(object)) } };
}

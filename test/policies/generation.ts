// Policies that generate, for tests and benchmarks.
import pMap from "p-map";
import { hasStatus, type KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import type { RawObject, Resource } from "../../server/kube/object.ts";
import type { Fields } from "../../server/support/json.ts";
import { pause } from "../../server/support/time.ts";

export { kindOfPolicy } from "./cluster.ts";

/** With a namespace, it is a tenant's. */
export function classic(name: string, rules: Fields[], { namespace, ...spec }: Fields = {}): RawObject {
  return {
    apiVersion: "kyverno.io/v1",
    kind: namespace ? "Policy" : "ClusterPolicy",
    metadata: { name, namespace: namespace as string | undefined },
    spec: { rules: rules.map((rule, index) => ({ name: `rule-${index}`, ...rule })), ...spec },
  };
}

export const onKind = (kind: string, resources: Fields = {}) => ({
  any: [{ resources: { kinds: [kind], ...resources } }],
});

/** A rule that generates in each Namespace whose name starts with the prefix. */
export const forNamespaces = (prefix: string, generate: Fields) => ({
  match: onKind("Namespace", { names: [`${prefix}*`] }),
  generate: { apiVersion: "v1", namespace: "{{request.object.metadata.name}}", ...generate },
});

export const DENY_ALL = { spec: { podSelector: {}, policyTypes: ["Ingress", "Egress"] } };
export const QUOTA = { spec: { hard: { "requests.cpu": 4 } } };
export const PULL_SECRET = { metadata: { namespace: "default", name: "pull" }, data: { token: "b25l" } };

/** What each namespace gets from `starterKit`. */
export const KIT = [kinds.NetworkPolicy, kinds.ResourceQuota, kinds.Secret] as Resource[];

/** A NetworkPolicy and a clone of `PULL_SECRET` that are kept in step, and a quota that is made once. */
export const starterKit = (prefix: string) =>
  classic(`${prefix}kit`, [
    forNamespaces(prefix, {
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      name: "deny",
      synchronize: true,
      data: DENY_ALL,
    }),
    forNamespaces(prefix, { kind: "ResourceQuota", name: "quota", data: QUOTA }),
    forNamespaces(prefix, { kind: "Secret", name: "pull", synchronize: true, clone: PULL_SECRET.metadata }),
  ]);

export const KIT_RIGHTS = KIT.map(({ group, plural }) => ({
  apiGroups: [group],
  resources: [plural],
  verbs: ["get", "list", "watch", "create", "update", "delete"],
}));

/** It waits out an API server that is away. */
export async function createNamespaces(client: KubeClient, names: readonly string[], concurrency = 16): Promise<void> {
  async function create(name: string, tries = 0): Promise<void> {
    await client.create(kinds.Namespace, { metadata: { name } }).catch(async (error: unknown) => {
      if (tries > 0 && hasStatus(error, 409)) return;
      if (tries === 600 || hasStatus(error, 400, 409, 422)) throw error;
      await pause(100);
      await create(name, tries + 1);
    });
  }
  await pMap(names, (name) => create(name), { concurrency });
}

export const namesOf = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** As `Kind namespace/name`: the objects of the kit's kinds in the namespaces with that prefix. */
export async function kitIn(client: KubeClient, prefix: string): Promise<string[]> {
  const all = (await Promise.all(KIT.map((kind) => client.list(kind)))).flat();
  return all
    .filter(({ metadata }) => metadata?.namespace?.startsWith(prefix))
    .map(({ kind, metadata }) => `${kind} ${metadata?.namespace}/${metadata?.name}`)
    .toSorted();
}

export const kitFor = (namespaces: readonly string[]) =>
  namespaces
    .flatMap((name) => [`NetworkPolicy ${name}/deny`, `ResourceQuota ${name}/quota`, `Secret ${name}/pull`])
    .toSorted();

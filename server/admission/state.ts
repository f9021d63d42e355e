import { ClaimIndex } from "../hostnames/claim-index.ts";
import { DomainIndex, summarize } from "../hostnames/domain-index.ts";
import type { Domain } from "../hostnames/domain.ts";
import { isKind, keyOf, resourceName, type KubeObject, type RawObject, type Resource } from "./object.ts";
import { DOMAINS } from "./resources.ts";

/** What a rule may read of the cluster. */
export interface State {
  /** `claims` and `domains` serve the built-in rules, and may change in any release. */
  claims: ClaimIndex;
  domains: DomainIndex;
  /** One object of a kind that the rule lists under `lookups`. A miss in the cache is checked live. */
  get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): Promise<Readonly<T> | undefined>;
  /** The cached objects of a kind that the rule lists under `lookups`. */
  list<T extends KubeObject>(kind: Resource<T>, namespace?: string): Readonly<T>[];
}

/** The state of a cluster that holds just these objects, with no claims or Domains indexed yet. */
export function stateOf(objects: readonly KubeObject[]): State {
  const byKind = new Map<string, Map<string, KubeObject>>();
  function ofKind<T extends KubeObject>(kind: Resource<T>): Map<string, T> {
    const found =
      byKind.get(resourceName(kind)) ??
      new Map(objects.filter((object) => isKind(object, kind)).map((object) => [keyOf(object.metadata), object]));
    byKind.set(resourceName(kind), found);
    return found as Map<string, T>;
  }
  return {
    claims: new ClaimIndex(),
    domains: new DomainIndex(),
    get: async (kind, name, namespace) => ofKind(kind).get(keyOf({ name, namespace })),
    list: (kind, namespace) =>
      [...ofKind(kind).values()].filter(({ metadata }) => namespace === undefined || metadata?.namespace === namespace),
  };
}

/** The same, with every Domain among them granted. */
export function fixtureState(objects: readonly RawObject[]): State {
  const state = stateOf(objects);
  for (const object of objects) {
    if (!isKind(object, DOMAINS)) continue;
    const domain = summarize(object as unknown as Domain);
    state.domains.add(domain);
    state.claims.set({ ...domain, name: domain.domainName, state: "Granted" });
  }
  return state;
}

import { ClaimIndex } from "../hostnames/claim-index.ts";
import { DomainIndex, summarize } from "../hostnames/domain-index.ts";
import type { Domain } from "../hostnames/domain.ts";
import { isKind, type KubeObject, type RawObject, type Resource } from "./object.ts";
import { DOMAINS } from "./resources.ts";

/** What a rule may read of the cluster. */
export interface State {
  claims: ClaimIndex;
  domains: DomainIndex;
  /** One object of a kind that the rule lists under `lookups`. A miss in the cache is checked live. */
  get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): Promise<Readonly<T> | undefined>;
  /** The cached objects of a kind that the rule lists under `lookups`. */
  list<T extends KubeObject>(kind: Resource<T>, namespace?: string): Readonly<T>[];
}

/** The state of a cluster that holds just these objects, with every Domain granted. */
export function fixtureState(objects: readonly RawObject[]): State {
  const list = <T extends KubeObject>(kind: Resource<T>, namespace?: string) =>
    objects.filter(
      (object) => isKind(object, kind) && (namespace === undefined || object.metadata?.namespace === namespace),
    ) as KubeObject[] as T[];

  const claims = new ClaimIndex();
  const domains = new DomainIndex();
  for (const domain of list<Domain>(DOMAINS).map(summarize)) {
    domains.add(domain);
    claims.set({ ...domain, name: domain.domainName, state: "Granted" });
  }
  return {
    claims,
    domains,
    list,
    get: async (kind, name, namespace) => list(kind, namespace).find((object) => object.metadata?.name === name),
  };
}

import { isDeepStrictEqual } from "node:util";
import type { Deadline } from "../admission/deadline.ts";
import { delegatesTo } from "../hostnames/conflict.ts";
import type { DomainSummary } from "../hostnames/domain-index.ts";
import { lineage } from "../hostnames/names.ts";
import { mayUse } from "../hostnames/ownership.ts";
import { SECOND, withDeadline } from "../support/time.ts";
import type { ClusterState } from "./cluster-state.ts";

/** How long to wait for a live read: half of a review's budget, which leaves the rest for another replica. */
const PATIENCE = 2 * SECOND;

/** The same, when the last read went unanswered and this replica is probably cut off. */
const PATIENCE_WHEN_CUT_OFF = 300;

/**
 * Waits until the caches reflect every Domain that could let a namespace use these names, and the controller has
 * decided them, or until the deadline. It rejects if the API server cannot be asked.
 */
export type Settle = (namespace: string, names: readonly string[], deadline: Deadline) => Promise<void>;

export function settler(state: ClusterState, readLive: (namespace: string) => Promise<DomainSummary[]>): Settle {
  let cutOff = false;

  async function read(namespaces: Set<string>): Promise<DomainSummary[]> {
    const reads = Promise.all([...namespaces].map(readLive)).then((lists) => {
      cutOff = false;
      return lists.flat();
    });
    return withDeadline(cutOff ? PATIENCE_WHEN_CUT_OFF : PATIENCE, undefined, (signal) => {
      const expiry = new Promise<never>((_, reject) => {
        signal.addEventListener("abort", () => {
          cutOff = true;
          reject(signal.reason);
        });
      });
      return Promise.race([reads, expiry]);
    });
  }

  const isDecided = (domain: DomainSummary) => {
    const claim = state.claims.get(domain.domainName);
    if (claim?.state !== "Granted" || claim.namespace !== domain.namespace) return domain.declined;
    return (
      domain.declined || isDeepStrictEqual([claim.sharedWith, claim.delegateTo], [domain.sharedWith, domain.delegateTo])
    );
  };

  return async (namespace, names, deadline) => {
    const covering = new Set(names.flatMap(lineage));
    const cached = () => [...covering].flatMap((name) => state.domains.named(name));
    const couldHelp = (domain: DomainSummary) => mayUse(domain, namespace) || delegatesTo(domain, namespace);

    // The namespace's own Domains, and those of the names' holders, who may have just shared or given them up.
    const holders = names.flatMap((name) => state.claims.covering(name)[0]?.namespace ?? []);
    const namespaces = new Set([namespace, ...holders]);
    const known = cached().filter((domain) => namespaces.has(domain.namespace));
    const live = (await read(namespaces)).filter((domain) => covering.has(domain.domainName));
    const gone = known.filter((domain) => !live.some((other) => isSame(domain, other)));

    const isSettled = () => {
      const now = cached();
      return (
        live
          .filter(couldHelp)
          .every((it) => now.some((other) => isSame(it, other) && other.generation >= it.generation)) &&
        !gone.some((domain) => now.includes(domain)) &&
        now.filter(couldHelp).every(isDecided)
      );
    };
    if (!isSettled()) await state.until(isSettled, deadline.signal);
  };
}

function isSame(a: DomainSummary, b: DomainSummary): boolean {
  return a.namespace === b.namespace && a.objectName === b.objectName && a.domainName === b.domainName;
}

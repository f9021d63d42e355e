import { keyOf, resourceName, type KubeObject, type RawObject, type Resource } from "../admission/object.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../admission/resources.ts";
import type { State } from "../admission/state.ts";
import { ClaimIndex } from "../hostnames/claim-index.ts";
import { DomainIndex, summarize, type DomainSummary } from "../hostnames/domain-index.ts";
import { claimOf, type Claim, type Domain, type DomainClaim } from "../hostnames/domain.ts";
import { WatchCache } from "../kube/cache.ts";
import { hasStatus, type KubeClient } from "../kube/client.ts";
import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { SECOND, withDeadline } from "../support/time.ts";
import { CUT_OFF, PATIENCE } from "./hand-off.ts";
import { watchToCatchUp, type ReadBudget } from "./read-budget.ts";

export interface ClusterStateOptions {
  client: KubeClient;
  budget: ReadBudget;
  log: Logger;
  lookups: readonly Resource<KubeObject>[];
  trustLimit: number;
}

/** What a replica knows of the cluster: claims, Domains and the kinds that rules look up. It holds no routes. */
export class ClusterState implements State {
  readonly claims = new ClaimIndex();
  readonly domains = new DomainIndex();
  readonly #client: KubeClient;
  readonly #budget: ReadBudget;
  readonly #claimCache: WatchCache<DomainClaim, Claim>;
  readonly #domainCache: WatchCache<Domain, DomainSummary>;
  readonly #lookups: Map<string, WatchCache<KubeObject>>;
  readonly #caches: Pick<WatchCache<KubeObject>, "age" | "run">[];

  constructor({ client, budget, log, lookups, trustLimit }: ClusterStateOptions) {
    // A cache is up to two watches old, so four in a trust limit leave room for one to fail.
    const options = { log, watchSeconds: Math.max(1, Math.floor(trustLimit / 4.5 / SECOND)) };
    this.#client = client;
    this.#budget = budget;
    this.#claimCache = new WatchCache(client, DOMAIN_CLAIMS, { ...options, keep: claimOf });
    this.#domainCache = new WatchCache(client, DOMAINS, { ...options, keep: summarize });
    this.#lookups = new Map(
      lookups.map((kind) => [resourceName(kind), new WatchCache(client, kind, { ...options, keep, optional: true })]),
    );
    this.#caches = [this.#claimCache, this.#domainCache, ...this.#lookups.values()];

    this.#claimCache.onChange((name, claim) => (claim ? this.claims.set(claim) : this.claims.delete(name)));
    this.#domainCache.onChange((_, now, before) => {
      if (before) this.domains.remove(before);
      if (now) this.domains.add(now);
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.run(signal)));
  }

  /** The age of the oldest cache, in milliseconds. Infinity until all have loaded. */
  age(): number {
    let oldest = 0;
    for (const cache of this.#caches) oldest = Math.max(oldest, cache.age());
    return oldest;
  }

  /** Resolves once a condition on claims and Domains holds, or when the signal aborts. */
  until(condition: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = () => {
        if (!signal.aborted && !condition()) return;
        for (const stop of stops) stop();
        signal.removeEventListener("abort", check);
        resolve();
      };
      const stops = [this.#claimCache.onChange(check), this.#domainCache.onChange(check)];
      signal.addEventListener("abort", check);
      check();
    });
  }

  async get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): Promise<T | undefined> {
    const ref = { name, namespace: kind.namespaced ? namespace : undefined };
    const cached = () => this.#lookups.get(resourceName(kind))?.get(keyOf(ref)) as T | undefined;
    if (cached()) return cached();
    if (!(await this.#budget.take())) return watchToCatchUp().then(cached);
    return withDeadline(PATIENCE, undefined, (signal) => this.#client.get(kind, ref, { signal })).catch((error) => {
      throw hasStatus(error, 400, 403) ? error : new Error(`${CUT_OFF}: ${messageOf(error)}`);
    });
  }

  list<T extends KubeObject>(kind: Resource<T>, namespace?: string): T[] {
    const all = [...(this.#lookups.get(resourceName(kind))?.values() ?? [])] as T[];
    return namespace === undefined ? all : all.filter((object) => object.metadata?.namespace === namespace);
  }
}

/** Looked-up objects are shared between requests, so they are frozen; managedFields is half of their size. */
function keep(object: KubeObject): KubeObject {
  delete (object as RawObject).metadata?.["managedFields"];
  return freeze(object);
}

function freeze<T>(value: T): T {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value);
}

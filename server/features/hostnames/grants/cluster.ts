import type { ControllerContext } from "../../../controller/duty.ts";
import { WatchCache } from "../../../kube/cache.ts";
import type { Ref } from "../../../kube/client.ts";
import { keyOf, type RawObject } from "../../../kube/object.ts";
import { ClaimIndex } from "../model/claim-index.ts";
import type { DomainIndex } from "../model/domain-index.ts";
import type { Domain, DomainClaim } from "../model/domain.ts";
import { ROUTING_KINDS } from "../model/resources.ts";
import type { Use, UseIndex } from "../model/use-index.ts";
import { usesReader, watchState } from "../sources.ts";
import { claimRecord, domainRecord, isReady, isSameSpec, type ClaimRecord, type DomainRecord } from "./records.ts";

export interface Changes {
  /** A Domain or the claim for this name changed in a way that may change a decision. */
  changed(name: string): void;
  /** Only the wording of a status changed. */
  statusChanged(name: string): void;
  /** A namespace began or ceased to use this hostname. */
  used(name: string): void;
}

/** A release waits for up to two of these watches after its grace, to be sure that it has seen every object. */
const ROUTE_WATCH_SECONDS = 5;

/**
 * The controller's copy of the Domains, the claims and the hostnames in use, indexed by name.
 * Followers keep one too, so that a new leader need not list the cluster before it decides.
 */
export class Cluster {
  readonly claims: ClaimIndex<ClaimRecord>;
  readonly uses: UseIndex;
  readonly domains: DomainIndex<DomainRecord>;
  /** Ready Domains whose claim has vanished, as after a restore. */
  readonly missingClaims = new ClaimIndex<DomainRecord>();
  readonly platformNamespaces: readonly string[];

  readonly #domainCache: WatchCache<Domain, DomainRecord>;
  readonly #claimCache: WatchCache<DomainClaim, ClaimRecord>;
  readonly #routeCaches: WatchCache<RawObject, Use[]>[];
  #changes?: Changes;

  constructor({ client, config, log }: ControllerContext, routeWatchSeconds = ROUTE_WATCH_SECONDS) {
    this.platformNamespaces = config.platformNamespaces;

    const keepClaim = (claim: DomainClaim) => claimRecord(claim, this.claims.get(claim.metadata.name));
    const { state, domainCache, claimCache } = watchState(client, { log, keepDomain: domainRecord, keepClaim });
    this.claims = state.claims;
    this.domains = state.domains;
    this.uses = state.uses;
    this.#domainCache = domainCache;
    this.#claimCache = claimCache;
    domainCache.onChange((_, now, before) => this.#onDomain(now, before));
    claimCache.onChange((name) => this.#onName(name));

    const options = { log, keep: usesReader(config), optional: true, watchSeconds: routeWatchSeconds };
    this.#routeCaches = ROUTING_KINDS.map((kind) => new WatchCache(client, kind, options));
    for (const cache of this.#routeCaches) cache.onChange((_, now, before) => this.#onRoute(now, before));
  }

  domain(ref: Ref): DomainRecord | undefined {
    return this.#domainCache.get(keyOf(ref));
  }

  /** `uses` holds every hostname that was stored before this moment, on the monotonic clock. */
  usesCurrentAt(): number {
    return performance.now() - Math.max(...this.#routeCaches.map((cache) => cache.age()));
  }

  /** Reports every name as changed, once, and then each change as it comes, until the signal aborts. */
  subscribe(signal: AbortSignal, changes: Changes): void {
    this.#changes = changes;
    signal.addEventListener("abort", () => (this.#changes = undefined));
    for (const name of this.domains.names()) changes.changed(name);
    for (const { name } of this.#claimCache.values()) {
      if (this.domains.named(name).length === 0) changes.changed(name);
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches().map((cache) => cache.run(signal)));
  }

  async whenLoaded(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches().map((cache) => cache.whenLoaded(signal)));
  }

  #caches() {
    return [this.#domainCache, this.#claimCache, ...this.#routeCaches];
  }

  #onDomain(now: DomainRecord | undefined, before: DomainRecord | undefined): void {
    const isSameRequest = isSameSpec(now?.object, before?.object) && now?.delegatedBy === before?.delegatedBy;
    if (now && isSameRequest && isReady(now) === isReady(before)) {
      return this.#changes?.statusChanged(now.name);
    }
    if (before && before.name !== now?.name) this.#onName(before.name);
    if (now) this.#onName(now.name);
  }

  #onRoute(now: Use[] = [], before: Use[] = []): void {
    // Added first, so that a hostname that an update keeps is never seen to go.
    for (const use of now) if (this.uses.add(use)) this.#changes?.used(use.name);
    for (const use of before) if (this.uses.remove(use)) this.#changes?.used(use.name);
  }

  #onName(name: string): void {
    const isSettled = (this.claims.get(name)?.state ?? "Pending") !== "Pending";
    const ready = isSettled ? undefined : this.domains.named(name).find(isReady);
    if (ready) this.missingClaims.set(ready);
    else this.missingClaims.delete(name);
    this.#changes?.changed(name);
  }
}

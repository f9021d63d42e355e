import { keyOf, type RawObject } from "../../admission/object.ts";
import { CARRIERS, DOMAIN_CLAIMS, DOMAINS } from "../../admission/resources.ts";
import type { Config } from "../../config/schema.ts";
import { hostsOf } from "../../hostnames/carriers.ts";
import { ClaimIndex } from "../../hostnames/claim-index.ts";
import type { Domain, DomainClaim } from "../../hostnames/domain.ts";
import { UseIndex, type Use } from "../../hostnames/use-index.ts";
import { WatchCache } from "../../kube/cache.ts";
import type { Ref } from "../../kube/client.ts";
import { listOf } from "../../support/json.ts";
import type { ControllerContext } from "../duty.ts";
import { claimRecord, domainRecord, isReady, isSameSpec, type ClaimRecord, type DomainRecord } from "./records.ts";

export interface Changes {
  /** A Domain or the claim for this name changed in a way that may change a decision. */
  changed(name: string): void;
  /** Only the wording of a status changed. */
  reworded(name: string): void;
  /** A namespace began or ceased to use this hostname. */
  used(name: string): void;
}

/** A release waits for up to two of these watches after its grace, to be sure that it has seen every object. */
const CARRIER_WATCH_SECONDS = 5;

/**
 * The controller's copy of the Domains, the claims and the hostnames in use, indexed by name.
 * Followers keep one too, so that a new leader need not list the cluster before it decides.
 */
export class Cluster {
  readonly claims = new ClaimIndex<ClaimRecord>();
  readonly uses = new UseIndex();
  readonly domains = { named: (name: string) => [...(this.#byName.get(name)?.values() ?? [])] };
  /** Ready Domains whose claim has vanished, as after a restore. */
  readonly dispossessed = new ClaimIndex<DomainRecord>();
  readonly platformNamespaces: readonly string[];

  readonly #byName = new Map<string, Map<string, DomainRecord>>();
  readonly #domainCache: WatchCache<Domain, DomainRecord>;
  readonly #claimCache: WatchCache<DomainClaim, ClaimRecord>;
  readonly #carrierCaches: WatchCache<RawObject, Use[]>[];
  #changes?: Changes;

  constructor({ client, config, log }: ControllerContext, carrierWatchSeconds = CARRIER_WATCH_SECONDS) {
    this.platformNamespaces = config.platformNamespaces;

    this.#domainCache = new WatchCache(client, DOMAINS, { log, keep: domainRecord });
    this.#domainCache.onChange((_, now, before) => this.#onDomain(now, before));

    const keepClaim = (claim: DomainClaim) => claimRecord(claim, this.claims.get(claim.metadata.name));
    this.#claimCache = new WatchCache(client, DOMAIN_CLAIMS, { log, keep: keepClaim });
    this.#claimCache.onChange((name, now) => this.#onClaim(name, now));

    const options = { log, keep: usesReader(config), optional: true, watchSeconds: carrierWatchSeconds };
    this.#carrierCaches = CARRIERS.map((kind) => new WatchCache(client, kind, options));
    for (const cache of this.#carrierCaches) cache.onChange((_, now, before) => this.#onCarrier(now, before));
  }

  domain(ref: Ref): DomainRecord | undefined {
    return this.#domainCache.get(keyOf(ref));
  }

  /** `uses` holds every hostname that was stored before this moment, on the monotonic clock. */
  usesCurrentAt(): number {
    return performance.now() - Math.max(...this.#carrierCaches.map((cache) => cache.age()));
  }

  /** Reports every name as changed, and then each change as it comes, until the signal aborts. */
  announceTo(signal: AbortSignal, changes: Changes): void {
    this.#changes = changes;
    signal.addEventListener("abort", () => (this.#changes = undefined));
    for (const name of this.#byName.keys()) changes.changed(name);
    for (const { name } of this.#claimCache.values()) changes.changed(name);
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches().map((cache) => cache.run(signal)));
  }

  async whenLoaded(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#caches().map((cache) => cache.whenLoaded(signal)));
  }

  #caches() {
    return [this.#domainCache, this.#claimCache, ...this.#carrierCaches];
  }

  #onDomain(now: DomainRecord | undefined, before: DomainRecord | undefined): void {
    if (before) this.#byName.get(before.name)?.delete(before.uid);
    if (now) this.#byName.set(now.name, (this.#byName.get(now.name) ?? new Map()).set(now.uid, now));
    if (before && this.#byName.get(before.name)?.size === 0) this.#byName.delete(before.name);

    if (now && isSameSpec(now.object, before?.object) && isReady(now) === isReady(before)) {
      return this.#changes?.reworded(now.name);
    }
    if (before && before.name !== now?.name) this.#announce(before.name);
    if (now) this.#announce(now.name);
  }

  #onClaim(name: string, now: ClaimRecord | undefined): void {
    if (now) this.claims.set(now);
    else this.claims.delete(name);
    this.#announce(name);
  }

  #onCarrier(now: Use[] = [], before: Use[] = []): void {
    // Added first, so that a hostname that an update keeps is never seen to go.
    for (const use of now) if (this.uses.add(use)) this.#changes?.used(use.name);
    for (const use of before) if (this.uses.remove(use)) this.#changes?.used(use.name);
  }

  #announce(name: string): void {
    const isSettled = (this.claims.get(name)?.state ?? "Pending") !== "Pending";
    const ready = isSettled ? undefined : this.domains.named(name).find(isReady);
    if (ready) this.dispossessed.set(ready);
    else this.dispossessed.delete(name);
    this.#changes?.changed(name);
  }
}

function usesReader(config: Config): (object: RawObject) => Use[] {
  const annotations = listOf(config.rules["hostname-ownership"]?.["annotations"]).map(String);
  return (object) => {
    const namespace = object.metadata?.namespace ?? "";
    try {
      return hostsOf(object, annotations).map(({ name, wildcard }) => ({ name, wildcard, namespace }));
    } catch {
      // Only a CRD with no schema stores such a shape. Nothing serves it, and it must not stop the cache.
      return [];
    }
  };
}

// Fills a HostnameState: from watches, from one read, or from objects with no cluster behind them.
import type { Config } from "../../config/schema.ts";
import type { SimulatedState } from "../../feature.ts";
import { WatchCache, type CacheOptions } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isKind, type RawObject } from "../../kube/object.ts";
import { listStored } from "../../kube/stored.ts";
import { fieldsOf, textOf } from "../../support/json.ts";
import { extraAnnotations } from "./config.ts";
import { nameProblem } from "./model/claimable.ts";
import { conflicts } from "./model/conflict.ts";
import { isOwnDelegation } from "./model/delegation.ts";
import { summarize, type DomainSummary } from "./model/domain-index.ts";
import { claimOf, type Claim, type Domain, type DomainClaim } from "./model/domain.ts";
import { hostsOf } from "./model/hosts.ts";
import { lineage, normalize } from "./model/names.ts";
import { DOMAIN_CLAIMS, DOMAINS, ROUTING_KINDS } from "./model/resources.ts";
import { HostnameState } from "./model/state.ts";
import type { Use } from "./model/use-index.ts";

export interface WatchOptions<D, C> extends Omit<CacheOptions<never, never>, "keep"> {
  keepDomain: (domain: Domain) => D;
  keepClaim: (claim: DomainClaim) => C;
}

/** A state that follows the cluster while the two caches run. It changes before any other listener is called. */
export function watchState<D extends { domainName: string }, C extends Claim>(
  client: KubeClient,
  { keepDomain, keepClaim, ...options }: WatchOptions<D, C>,
) {
  const state = new HostnameState<D, C>();
  const domainCache = new WatchCache(client, DOMAINS, { ...options, keep: keepDomain });
  const claimCache = new WatchCache(client, DOMAIN_CLAIMS, { ...options, keep: keepClaim });
  domainCache.onChange((_, now, before) => state.setDomain(now, before));
  claimCache.onChange((name, claim) => state.setClaim(name, claim));
  return { state, domainCache, claimCache };
}

export async function readState(client: KubeClient): Promise<HostnameState> {
  const state = new HostnameState();
  for (const claim of await listStored(client, DOMAIN_CLAIMS)) state.setClaim(claim.metadata.name, claimOf(claim));
  for (const domain of await listStored(client, DOMAINS)) state.setDomain(summarize(domain));
  return state;
}

/** Every Domain among the objects counts as granted. */
export function fromFixtures(objects: readonly RawObject[]): HostnameState {
  const state = new HostnameState();
  for (const object of objects) if (isKind(object, DOMAINS)) addDomain(state, object, () => true);
  return state;
}

/** Grants Domains as the leader would, with any DNS proof taken as given. */
export function simulate(config: Config): SimulatedState {
  const state = new HostnameState();
  const usesOf = usesReader(config);
  const isFree = (claim: Claim) =>
    !nameProblem(claim.name) &&
    [...conflicts(state.claims, claim, config.platformNamespaces)].every((it) => isOwnDelegation(it, claim, state));
  const writtenName = (object: RawObject) => textOf(fieldsOf(object["spec"])["domainName"]);
  return {
    value: state,
    // Shortest name first, as the leader decides those that wait together.
    rankOf: (object) =>
      isKind(object, DOMAINS)
        ? lineage(normalize(writtenName(object) || (object.metadata?.name ?? ""))).length
        : undefined,
    recall(old, updated) {
      if (!ROUTING_KINDS.some((kind) => isKind(old, kind))) return;
      const kept = new Set(usesOf(updated).map(({ name }) => name));
      for (const use of usesOf(old)) if (kept.has(use.name)) state.uses.add(use);
    },
    store(object) {
      if (isKind(object, DOMAINS) && writtenName(object)) addDomain(state, object, isFree);
    },
  };
}

function addDomain(state: HostnameState, object: RawObject, isGranted: (claim: Claim) => boolean): void {
  const domain: DomainSummary = summarize(object as unknown as Domain);
  const claim = { ...domain, name: domain.domainName, state: "Granted" as const };
  state.setDomain(domain);
  if (isGranted(claim)) state.setClaim(claim.name, claim);
}

export function usesReader(config: Config): (object: RawObject) => Use[] {
  const annotations = extraAnnotations(config);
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

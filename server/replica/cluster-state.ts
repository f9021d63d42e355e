import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import type { Deadline } from "../engine/deadline.ts";
import type { Feature, WatchedState } from "../feature.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import { isForbidden, isLoading, type WatchCache, type Watched } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { keyOf, type KubeObject, type Resource } from "../kube/object.ts";
import { ReadBudget } from "../kube/read-budget.ts";
import { BINDING_KINDS } from "../kube/roles.ts";
import { describeLookup, type Lookup } from "../rules/lookups.ts";
import { featureStateIn, StateForbidden, StateUnavailable, type State } from "../rules/state.ts";
import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { SECOND } from "../support/time.ts";
import { Freshness } from "./freshness.ts";
import { LiveReads } from "./live-reads.ts";
import { LookupCaches } from "./lookup-caches.ts";
import { patientRation, sharedRations } from "./rations.ts";
import { ReviewState, type CachedState } from "./review-state.ts";

/** How long an audit's read waits for its turn. An object has about four seconds. */
const AUDIT_PATIENCE = 3 * SECOND;

export interface ClusterStateOptions {
  client: KubeClient;
  config: Config;
  log: Logger;
  lookups: readonly Lookup[];
  /** The kinds that overrides and exceptions read. Every review may need them, and no rule depends on them. */
  scopeKinds: readonly Resource<KubeObject>[];
  features: readonly Feature[];
  trustLimit: number;
}

export interface PreparedState {
  state: State;
  /** The features that it reads from their caches, which may lag. */
  cachedFeatures: readonly WatchedState[];
}

/** What a replica knows of the cluster: the kinds that rules look up, and what each feature keeps. */
export class ClusterState implements CachedState {
  readonly freshness: Freshness;
  readonly features: readonly WatchedState[];
  readonly #featureByRule = new Map<string, WatchedState>();
  readonly #client: KubeClient;
  readonly #budget = new ReadBudget();
  readonly #rationFor = sharedRations(this.#budget);
  readonly lookups: LookupCaches;
  readonly #scopeCaches: Watched[];
  readonly #bindingsHeld = new Set<Lookup>();
  readonly #featureCaches: Watched[];

  constructor({ client, config, log, lookups, scopeKinds, features, trustLimit }: ClusterStateOptions) {
    // A cache is up to two watches old, so four in a trust limit leave room for one to fail.
    const options = { log, watchSeconds: Math.max(1, Math.floor(trustLimit / 4.5 / SECOND)) };
    this.#client = client;
    this.freshness = new Freshness(client, trustLimit);
    this.features = features.flatMap(({ state, rules }) => {
      if (!state) return [];
      const watched = state.watch({ ...options, client, config, budget: this.#budget });
      for (const { name } of rules) this.#featureByRule.set(name, watched);
      return [watched];
    });
    this.lookups = new LookupCaches(client, [...scopeKinds, ...lookups], options);
    this.#scopeCaches = scopeKinds.flatMap((kind) => this.#cacheOf(kind) ?? []);
    this.#featureCaches = this.features.flatMap(({ caches }) => caches);
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.lookups, ...this.#featureCaches].map((caches) => caches.run(signal)));
  }

  get #caches(): Watched[] {
    return [...this.#featureCaches, ...this.lookups.inUse.values()];
  }

  /** The age of the oldest cache, in milliseconds. One that has not loaded counts only while it may yet do so. */
  age(): number {
    const ages = this.#caches.map((cache) => (cache.age() === Infinity && !isLoading(cache) ? 0 : cache.age()));
    return Math.max(0, ...ages);
  }

  /** Whether a first list is still under way. */
  isLoading(): boolean {
    return this.#caches.some(isLoading);
  }

  /** Why a rule cannot read its caches, if it cannot. */
  problemOf(rule: ActiveRule): string | undefined {
    const feature = this.#featureByRule.get(rule.name);
    const problems = rule.lookups.map((kind) => this.#problemOfKind(kind));
    return (feature && this.#problemOfFeature(feature)) ?? problems.find(Boolean);
  }

  hasFeatureState(rule: string): boolean {
    return this.#featureByRule.has(rule);
  }

  /** Whether no cache has fallen behind, so that a review needs no `catchUpFor`. */
  isFresh(): boolean {
    return !this.#caches.some((cache) => this.#isBehind(cache));
  }

  /** A write's live reads come out of its own namespace's share, whatever they read. */
  stateFor({ namespace }: AdmissionRequest, liveFeatures?: readonly object[]): State {
    return new ReviewState(this, new LiveReads(this.#client, this.#rationFor(namespace)), liveFeatures);
  }

  /** The audit has a budget of its own, so that it takes no read from a write. */
  stateForAudit(): State {
    return new ReviewState(this, new LiveReads(this.#client, patientRation(new ReadBudget(), AUDIT_PATIENCE)));
  }

  /** Gives the stale caches that these rules read their chance to catch up, and meanwhile tries live reads. */
  async catchUpFor(
    rules: readonly ActiveRule[],
    request: AdmissionRequest,
    deadline: Deadline,
  ): Promise<PreparedState> {
    const readers = rules.flatMap((rule): ActiveRule[] => [rule, ...(rule.podMutators ?? [])]);
    const lookups = readers.flatMap((rule) => rule.lookups).flatMap((kind) => this.#cacheOf(kind) ?? []);
    const features = new Set(rules.flatMap(({ name }) => this.#featureByRule.get(name) ?? []));
    const live = new Map<WatchedState, object>();
    const readLive = async (feature: WatchedState) => {
      const value = await this.#liveValueOf(feature, request, deadline);
      if (value) live.set(feature, value);
    };
    const waits = [this.#recover([...lookups, ...this.#scopeCaches]), ...[...features].map(readLive)];
    // At the deadline, the rules that need no stale cache can still decide.
    await Promise.resolve(deadline.race(Promise.all(waits))).catch(() => {});

    const state = this.stateFor(request, [...live.values()]);
    return { state, cachedFeatures: this.features.filter((feature) => !live.has(feature)) };
  }

  of<T extends object>(type: new () => T): T {
    const feature = this.features.find(({ value }) => value instanceof type);
    const problem = feature && this.#problemOfFeature(feature);
    if (problem) throw new StateUnavailable(problem);
    return featureStateIn(feature ? [feature.value] : [], type);
  }

  find<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string): T | undefined {
    if (this.#problemOfKind(kind)) return undefined;
    return this.#cacheOf(kind)?.get(keyOf({ name, namespace })) as T | undefined;
  }

  list<T extends KubeObject>(kind: Resource<T>, namespace?: string): T[] {
    const [cache, problem] = [this.#cacheOf(kind), this.#problemOfKind(kind)];
    if (!cache) this.#startCacheOfBindings(kind);
    if (problem) throw cache && isForbidden(cache) ? new StateForbidden(problem) : new StateUnavailable(problem);
    const all = [...(cache?.values() ?? [])] as T[];
    return namespace === undefined ? all : all.filter((object) => object.metadata?.namespace === namespace);
  }

  /** An exception may name a role at any time. The first writes that need its bindings read them live. */
  #startCacheOfBindings(kind: Lookup): void {
    const bindings = BINDING_KINDS.find((one) => one === kind);
    if (!bindings || this.#bindingsHeld.has(bindings)) return;
    this.#bindingsHeld.add(bindings);
    void this.lookups.hold([bindings]);
  }

  /** Undefined if the caches recover first, or if neither they nor live reads can serve. */
  async #liveValueOf(feature: WatchedState, request: AdmissionRequest, deadline: Deadline) {
    if (!this.#problemOfFeature(feature)) return undefined;
    const recovered = this.#recover(feature.caches).then(() => undefined);
    if (!feature.readLive || this.freshness.isCutOff()) return recovered;
    const read = feature.readLive(request, deadline).catch(() => recovered);
    return Promise.race([read, recovered.then(() => (this.#problemOfFeature(feature) ? read : undefined))]);
  }

  async #recover(caches: readonly Watched[]): Promise<void> {
    await Promise.all(caches.filter((cache) => this.#isBehind(cache)).map((cache) => this.freshness.recover(cache)));
  }

  /** A kind that was forbidden from the start has not fallen behind: nothing is gained by waiting for it. */
  #isBehind(cache: Watched): boolean {
    return this.freshness.isStale(cache) && (cache.age() < Infinity || !isForbidden(cache));
  }

  #cacheOf(kind: Lookup): WatchCache<KubeObject> | undefined {
    return this.lookups.inUse.get(describeLookup(kind));
  }

  #problemOfKind(kind: Lookup): string | undefined {
    const cache = this.#cacheOf(kind);
    if (!cache) return `${describeLookup(kind)} are not cached`;
    return this.freshness.isStale(cache) ? describeStale(`the cache of ${describeLookup(kind)}`, cache) : undefined;
  }

  #problemOfFeature({ caches }: WatchedState): string | undefined {
    const stale = caches.find((cache) => this.freshness.isStale(cache));
    return stale && describeStale("a cache", stale);
  }
}

function describeStale(name: string, cache: Watched): string {
  const condition = cache.age() === Infinity ? "has not loaded" : "is older than the trust limit";
  return `${name} ${condition}${cache.failure ? `: ${messageOf(cache.failure.error)}` : ""}`;
}

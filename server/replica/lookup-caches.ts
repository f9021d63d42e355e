import { TIMEOUT_SECONDS } from "../entries/webhook-settings.ts";
import { isLoading, WatchCache, type CacheOptions } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import type { KubeObject } from "../kube/object.ts";
import { selects } from "../kube/selectors.ts";
import { describeLookup, selectionOf, type Lookup } from "../rules/lookups.ts";
import { aborted, pause, SECOND } from "../support/time.ts";
import { keep, narrowingOf } from "./live-reads.ts";

const LOAD_POLL_INTERVAL = 10;

type Options = Pick<CacheOptions<never, never>, "log" | "watchSeconds">;

interface Held {
  cache: WatchCache<KubeObject>;
  holders: number;
  stop: AbortController;
}

/** A cache for each lookup, for as long as some rule has it. */
export class LookupCaches {
  /** Those that rules may be reading. One that is loading for a rule still to come is not among them. */
  readonly inUse = new Map<string, WatchCache<KubeObject>>();
  readonly #client: KubeClient;
  readonly #options: Options;
  readonly #added = new Map<string, Held>();

  /** `permanent` are the kinds that the build and the modules read. */
  constructor(client: KubeClient, permanent: readonly Lookup[], options: Options) {
    this.#client = client;
    this.#options = options;
    for (const kind of permanent) this.inUse.set(describeLookup(kind), this.#cacheFor(kind));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([aborted(signal), ...[...this.inUse.values()].map((cache) => cache.run(signal))]);
    for (const { stop } of this.#added.values()) stop.abort();
  }

  /** Resolves once each kind has loaded or has failed to, to the way to let go of them. */
  async hold(kinds: readonly Lookup[]): Promise<() => void> {
    const isPermanent = (name: string) => this.inUse.has(name) && !this.#added.has(name);
    const held = kinds.filter((kind) => !isPermanent(describeLookup(kind))).map((kind) => this.#acquire(kind));
    for (const { cache, stop } of held) {
      while (isLoading(cache) && !stop.signal.aborted) await pause(LOAD_POLL_INTERVAL, stop.signal);
      this.inUse.set(describeLookup(cache.resource), cache);
    }
    // Calls in flight still run the rules that held them.
    return () => void setTimeout(() => held.forEach((one) => this.#release(one)), TIMEOUT_SECONDS * SECOND).unref();
  }

  #acquire(kind: Lookup): Held {
    let held = this.#added.get(describeLookup(kind));
    if (!held) {
      held = { cache: this.#cacheFor(kind), holders: 0, stop: new AbortController() };
      this.#added.set(describeLookup(kind), held);
      void held.cache.run(held.stop.signal);
    }
    held.holders++;
    return held;
  }

  #release(held: Held): void {
    if (--held.holders > 0) return;
    held.stop.abort();
    for (const caches of [this.#added, this.inUse]) caches.delete(describeLookup(held.cache.resource));
  }

  #cacheFor(kind: Lookup): WatchCache<KubeObject> {
    const selector = kind.scope?.labelSelector;
    return new WatchCache(this.#client, kind, {
      ...this.#options,
      ...selectionOf(kind),
      labelSelector: narrowingOf(selector),
      keep: (object) => (selects(selector, object.metadata?.labels) ? keep(object) : undefined),
      optional: true,
    });
  }
}

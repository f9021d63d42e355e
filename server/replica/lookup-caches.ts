import { TIMEOUT_SECONDS } from "../entries/webhook-settings.ts";
import { isLoading, WatchCache, type CacheOptions } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { resourceName, type KubeObject, type Resource } from "../kube/object.ts";
import { aborted, pause, SECOND } from "../support/time.ts";
import { keep } from "./live-reads.ts";

const LOAD_POLL_INTERVAL = 10;

type Options = Pick<CacheOptions<never, never>, "log" | "watchSeconds">;

interface Held {
  cache: WatchCache<KubeObject>;
  holders: number;
  stop: AbortController;
}

/** A cache of each kind that some rule looks up, for as long as one does. */
export class LookupCaches {
  /** Those that rules may be reading. One that is loading for a rule still to come is not among them. */
  readonly inUse = new Map<string, WatchCache<KubeObject>>();
  readonly #client: KubeClient;
  readonly #options: Options;
  readonly #added = new Map<string, Held>();

  /** `permanent` are the kinds that the build and the modules read. */
  constructor(client: KubeClient, permanent: readonly Resource<KubeObject>[], options: Options) {
    this.#client = client;
    this.#options = options;
    for (const kind of permanent) this.inUse.set(resourceName(kind), this.#cacheFor(kind));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([aborted(signal), ...[...this.inUse.values()].map((cache) => cache.run(signal))]);
    for (const { stop } of this.#added.values()) stop.abort();
  }

  /** Resolves once each kind has loaded or has failed to, to the way to let go of them. */
  async hold(kinds: readonly Resource<KubeObject>[]): Promise<() => void> {
    const isPermanent = (name: string) => this.inUse.has(name) && !this.#added.has(name);
    const held = kinds.filter((kind) => !isPermanent(resourceName(kind))).map((kind) => this.#acquire(kind));
    for (const { cache, stop } of held) {
      while (isLoading(cache) && !stop.signal.aborted) await pause(LOAD_POLL_INTERVAL, stop.signal);
      this.inUse.set(resourceName(cache.resource), cache);
    }
    // Calls in flight still run the rules that held them.
    return () => void setTimeout(() => held.forEach((one) => this.#release(one)), TIMEOUT_SECONDS * SECOND).unref();
  }

  #acquire(kind: Resource<KubeObject>): Held {
    let held = this.#added.get(resourceName(kind));
    if (!held) {
      held = { cache: this.#cacheFor(kind), holders: 0, stop: new AbortController() };
      this.#added.set(resourceName(kind), held);
      void held.cache.run(held.stop.signal);
    }
    held.holders++;
    return held;
  }

  #release(held: Held): void {
    if (--held.holders > 0) return;
    held.stop.abort();
    for (const caches of [this.#added, this.inUse]) caches.delete(resourceName(held.cache.resource));
  }

  #cacheFor(kind: Resource<KubeObject>): WatchCache<KubeObject> {
    return new WatchCache(this.#client, kind, { ...this.#options, keep, optional: true });
  }
}

import { messageOf } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { backoff, pause, SECOND, withDeadline } from "../support/time.ts";
import { listFromServerCache } from "./cached-list.ts";
import { hasStatus, type KubeClient, type Selection } from "./client.ts";
import { keyOf, resourceName, type KubeObject, type Resource } from "./object.ts";
import { EtcdRestored, newerOf, Position, type Change } from "./position.ts";
import { isConnectionError } from "./transport.ts";
import { watch } from "./watch.ts";

/** A quiet cache is at most two watches old, which leaves room under the default trust limit of 90 s. */
const WATCH_SECONDS = 20;

/** The shortest watch that the API server offers. */
const SHORT_WATCH_SECONDS = 1;

/** A server with a backlog sends without a break, so a watch that is silent this long has none. */
const QUIET = 200;

/** The API server waits as long for its own cache to catch up with etcd. */
const CONSISTENT_READ_TIMEOUT = 3 * SECOND;

/** A list with more pages than this is worth the second that a list from the server's cache takes to prove. */
const MOST_PAGES = 10;

/** How often to look for a kind that the cluster does not serve yet. */
const DISCOVERY_INTERVAL = 2 * SECOND;

/** How often to list while the API server's watches cannot be trusted. */
const POLL_INTERVAL = 5 * SECOND;

/** A first list that has failed for this long is not about to work. */
const LOAD_TIMEOUT = 30 * SECOND;

export interface CacheOptions<T, Kept> extends Selection {
  log: Logger;
  /** What to keep of each object; undefined keeps nothing. Pass `whole` to keep it all. */
  keep: (object: T) => Kept | undefined;
  /** A kind that the cluster does not serve counts as loaded and empty, until it appears. */
  optional?: boolean;
  watchSeconds?: number;
  pageSize?: number;
}

/** The latest error of a cache that has not been current since the first, on the clock of `performance.now()`. */
export interface CacheFailure {
  error: unknown;
  since: number;
}

export type Listener<Kept> = (key: string, now: Kept | undefined, before: Kept | undefined) => void;

/** What keeps a cache of any kind running, and says how fresh it is. */
export type Watched = Pick<WatchCache<KubeObject>, "age" | "failure" | "hurry" | "run">;

export const whole = <T>(object: T): T => object;

export const isForbidden = (cache: Watched) => hasStatus(cache.failure?.error, 403);

/** Whether a cache's first list may still succeed soon. */
export function isLoading(cache: Watched): boolean {
  if (cache.age() < Infinity || isForbidden(cache)) return false;
  return performance.now() - (cache.failure?.since ?? Infinity) < LOAD_TIMEOUT;
}

/** A copy of one kind that lists in pages, watches, resumes after any error, and knows how fresh it is. */
export class WatchCache<T extends KubeObject, Kept = T> {
  readonly resource: Resource<T>;
  readonly #client: KubeClient;
  readonly #options: CacheOptions<T, Kept>;
  readonly #items = new Map<string, Kept>();
  readonly #listeners = new Set<Listener<Kept>>();
  readonly #waiters = new Set<() => void>();
  #position?: Position<T>;
  /** The version that this copy had when the server lost its place. A list of that age or newer is no step back. */
  #expiredAt?: string;
  #currentAt = -Infinity;
  #interrupted = false;
  #wasRestored = false;
  #hasJustListed = false;
  #failure?: CacheFailure;
  #backingOff?: AbortController;

  constructor(client: KubeClient, resource: Resource<T>, options: CacheOptions<T, Kept>) {
    this.resource = resource;
    this.#client = client;
    this.#options = options;
  }

  get loaded(): boolean {
    return this.#currentAt > -Infinity;
  }

  get failure(): CacheFailure | undefined {
    return this.#failure;
  }

  /** The version of the last list or event. */
  get resourceVersion(): string | undefined {
    return this.#position?.resourceVersion;
  }

  /** The cache holds every change older than this many milliseconds. Infinity until it has loaded. */
  age(): number {
    return performance.now() - this.#currentAt;
  }

  /** By `namespace/name`, or by name for a cluster-scoped kind. */
  get(key: string): Kept | undefined {
    return this.#items.get(key);
  }

  entries(): MapIterator<[string, Kept]> {
    return this.#items.entries();
  }

  values(): MapIterator<Kept> {
    return this.#items.values();
  }

  /** Calls the listener after each change, and for every object of a list. Returns the way to stop. */
  onChange(listener: Listener<Kept>): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves to true once the cache is loaded and the condition holds, or to false when the signal aborts. */
  until(condition: () => boolean, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const check = () => {
        const holds = this.loaded && condition();
        if (!holds && !signal.aborted) return;
        this.#waiters.delete(check);
        signal.removeEventListener("abort", check);
        resolve(holds);
      };
      this.#waiters.add(check);
      signal.addEventListener("abort", check);
      check();
    });
  }

  whenLoaded(signal: AbortSignal): Promise<boolean> {
    return this.until(() => true, signal);
  }

  /** If the cache is waiting to try again after an error, makes it try now. */
  hurry(): void {
    this.#backingOff?.abort();
  }

  /** Keeps the cache current until the signal aborts. It never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.hurry(), { once: true });
    let failures = 0;
    while (!signal.aborted) {
      try {
        await this.#advance(signal);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        this.#noteFailure(error);
        // An API server that has restarted says 410, and is ready for a list however long it was away.
        this.#expiredAt = hasStatus(error, 410) ? this.#position?.resourceVersion : undefined;
        if (this.#expiredAt) failures = 0;
        // A connection that failed has cost it nothing, and writes will need this cache as soon as it is back.
        if (isConnectionError(error)) failures = Math.min(failures, 1);
        // An API server that answers with an error may have lost our place, or the kind; a broken connection has not.
        if (hasStatus(error, 400, 404, 410, 500, 504) || error instanceof EtcdRestored) this.#position = undefined;
        if (error instanceof EtcdRestored) this.#wasRestored = true;
        this.#backingOff = new AbortController();
        await pause(backoff(failures++, 200, 5 * SECOND), this.#backingOff.signal);
      }
    }
  }

  async #advance(signal: AbortSignal): Promise<void> {
    const { watchSeconds = WATCH_SECONDS } = this.#options;
    if (!this.#position) return this.#list(signal);
    if (this.#wasRestored) return this.#pollAfterRestore(this.#position, signal);
    if (this.#interrupted || this.age() > 2 * watchSeconds * SECOND) return this.#catchUp(this.#position, signal);
    return this.#follow(this.#position, watchSeconds, signal);
  }

  /** An API server keeps its watches open when it loses etcd, so each needs a read beside it that reaches etcd. */
  async #follow(position: Position<T>, seconds: number, parent: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const ending = new AbortController();
    const end = () => ending.abort();
    parent.addEventListener("abort", end);
    const timeout = Math.max(seconds * SECOND, CONSISTENT_READ_TIMEOUT);
    const check = () => withDeadline(timeout, ending.signal, (signal) => position.check(signal));
    // A list was such a read.
    const checking = this.#hasJustListed ? Promise.resolve() : check();
    this.#hasJustListed = false;
    // After any other failure of the read, the watch may still bring news.
    checking.catch((error: unknown) => error instanceof EtcdRestored && ending.abort(error));
    try {
      if (!(await this.#watch(position, seconds, ending.signal))) return;
      await checking;
      if (position.awaitsEvent) this.#interrupted = true;
      else this.#markCurrent(startedAt);
    } catch (error) {
      throw ending.signal.reason instanceof EtcdRestored ? ending.signal.reason : error;
    } finally {
      parent.removeEventListener("abort", end);
      end();
    }
  }

  async #pollAfterRestore(position: Position<T>, parent: AbortSignal): Promise<void> {
    const isAhead = (signal: AbortSignal) => position.isServerAheadOfEtcd(signal);
    this.#wasRestored = await withDeadline(CONSISTENT_READ_TIMEOUT, parent, isAhead);
    if (!this.#wasRestored) return;
    await pause(Math.min(POLL_INTERVAL, (this.#options.watchSeconds ?? WATCH_SECONDS) * SECOND), parent);
    this.#position = undefined;
  }

  async #list(signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const served = this.#options.optional ? await this.#client.served(this.resource, signal) : this.resource;
    const listed = new Map<string, Kept | undefined>();
    const oldest = this.loaded ? this.#expiredAt : "0";
    let resourceVersion = "";
    let newest: Change | undefined;
    for await (const page of served ? this.#client.pages(served, { ...this.#options, signal }) : []) {
      const isLong = page.remaining > MOST_PAGES * page.items.length;
      if (served && isLong && oldest) return this.#listFromServerCache(served, oldest, signal);
      for (const object of page.items) listed.set(keyOf(object.metadata), this.#options.keep(object));
      newest = page.items.reduce(newerOf, newest);
      resourceVersion = page.resourceVersion;
    }

    // In one step, so that no reader sees half of a list.
    if (served) this.#position = new Position(this.#client, served, this.#options, resourceVersion, newest);
    this.#storeAll(listed);
    this.#markCurrent(startedAt);
    this.#hasJustListed = true;
    if (!served) await pause(DISCOVERY_INTERVAL, signal);
  }

  /** Such a list may be old, so the cache counts as current only once it has caught up. */
  async #listFromServerCache(served: Resource<T>, oldest: string, signal: AbortSignal): Promise<void> {
    const listed = new Map<string, Kept | undefined>();
    const options = { ...this.#options, resourceVersion: oldest, signal };
    let newest: Change | undefined;
    const resourceVersion = await listFromServerCache(this.#client, served, options, (object) => {
      listed.set(keyOf(object.metadata), this.#options.keep(object));
      newest = newerOf(newest, object);
    });
    this.#position = new Position(this.#client, served, this.#options, resourceVersion, newest);
    this.#storeAll(listed);
  }

  /**
   * Proves the cache current in a second, where a full watch would leave it stale for twenty more. The consistent
   * read makes the API server catch up with etcd, and the short watch makes the cache catch up with the API server.
   */
  async #catchUp(position: Position<T>, parent: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const latest = await withDeadline(CONSISTENT_READ_TIMEOUT, parent, (signal) => position.check(signal));
    const ended = await this.#watch(position, SHORT_WATCH_SECONDS, parent);
    if (!ended || (ended.quietFor <= QUIET && !(Number(position.resourceVersion) >= latest))) return;
    if (position.awaitsEvent) throw new EtcdRestored();
    this.#markCurrent(startedAt);
  }

  /**
   * An event shows nothing about freshness, since it may have been delayed. A watch that ran its course has
   * delivered all that happened before it began. One that the server dropped early has not, and gives undefined.
   */
  async #watch(position: Position<T>, seconds: number, signal: AbortSignal): Promise<{ quietFor: number } | undefined> {
    const { keep } = this.#options;
    const startedAt = performance.now();
    let changedAt = startedAt;
    const options = { ...this.#options, resourceVersion: position.resourceVersion, seconds, signal };
    await watch(this.#client, position.served, options, (event) => {
      position.advance(event);
      if (event.type !== "BOOKMARK") {
        changedAt = performance.now();
        this.#store(keyOf(event.object.metadata), event.type === "DELETED" ? undefined : keep(event.object));
      }
      this.#wake();
    });
    const endedAt = performance.now();
    if (endedAt - startedAt > 0.9 * seconds * SECOND) return { quietFor: endedAt - changedAt };
    this.#interrupted = true;
    await pause(backoff(0, 200, 200), signal);
    return undefined;
  }

  #noteFailure(error: unknown): void {
    const about = { resource: resourceName(this.resource), error: messageOf(error) };
    if (!this.#failure || messageOf(this.#failure.error) !== about.error) this.#options.log.warn(about, "watch failed");
    this.#failure = { error, since: this.#failure?.since ?? performance.now() };
    this.#interrupted = true;
  }

  #storeAll(listed: Map<string, Kept | undefined>): void {
    for (const key of this.#items.keys()) if (!listed.has(key)) this.#store(key, undefined);
    for (const [key, kept] of listed) this.#store(key, kept);
  }

  #store(key: string, now: Kept | undefined): void {
    const before = this.#items.get(key);
    if (now === undefined && before === undefined) return;
    if (now === undefined) this.#items.delete(key);
    else this.#items.set(key, now);
    for (const listener of this.#listeners) listener(key, now, before);
  }

  #markCurrent(at: number): void {
    this.#currentAt = at;
    this.#interrupted = false;
    this.#failure = undefined;
    this.#wake();
  }

  #wake(): void {
    for (const waiter of this.#waiters) waiter();
  }
}

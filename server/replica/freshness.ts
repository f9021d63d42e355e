import type { Watched } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { pause, SECOND, withDeadline } from "../support/time.ts";

/** How long reviews wait for a stale cache. It needs a second, and a review has four. */
const WAIT = 3.5 * SECOND;

/** The same while the API server is silent, which leaves most of the review's timeout to another replica. */
const WAIT_IN_SILENCE = 2 * SECOND;

const POLL_INTERVAL = 50;
const POLLS_PER_RETRY = 5;

const PING_INTERVAL = SECOND;
const PING_TIMEOUT = 3 * SECOND;

/** A review waits no longer for a ping. A wrong "unreachable" only hands the review off. */
const PING_WAIT = 500;

/** Pings must fail for longer than one review lasts, since the API server may have stopped just after it sent that. */
const CUT_OFF_AFTER = 5 * SECOND;

/**
 * Tells a control plane that stood still from a replica that is cut off. Their caches are equally stale, and the
 * difference shows only when reviews arrive: the API server is then up, and either answers this replica or does not.
 */
export class Freshness {
  readonly #client: KubeClient;
  readonly #trustLimit: number;
  readonly #recoveries = new Map<Watched, { startedAt: number; ended: Promise<void> }>();
  #ping?: { sentAt: number; ended: Promise<void> };
  #answeredAt = -Infinity;
  /** When the first and the last of the pings that have failed since then were sent. */
  #silence?: { from: number; to: number };

  constructor(client: KubeClient, trustLimit: number) {
    this.#client = client;
    this.#trustLimit = trustLimit;
  }

  isStale(cache: Watched): boolean {
    return cache.age() > this.#trustLimit;
  }

  /** Whether reviews have kept finding a cache stale and the API server silent, and both are still so. */
  isCutOff(): boolean {
    if (!this.#silence) return false;
    const { from, to } = this.#silence;
    const waitedSince = [...this.#recoveries.keys()].flatMap((cache) => this.#recoveryOf(cache)?.startedAt ?? []);
    const isCutOff = to - Math.max(from, Math.min(...waitedSince)) >= CUT_OFF_AFTER;
    // An unready replica gets no reviews, so it must find out by itself when it is back.
    if (isCutOff) this.#currentPing();
    return isCutOff;
  }

  /**
   * For a review that needs a stale cache. Resolves once the cache is fresh, or has had its chance.
   * It gets one each time that it goes stale, so a kind that stays unreadable does not slow every review.
   */
  recover(cache: Watched): Promise<void> {
    this.#currentPing();
    const current = this.#recoveryOf(cache);
    if (current) return current.ended;
    const startedAt = performance.now();
    const ended = this.#waitFor(cache, startedAt);
    this.#recoveries.set(cache, { startedAt, ended });
    return ended;
  }

  /** Whether the API server answers this replica. If it does, a read that failed is likely to fail on any other. */
  async isReachable(): Promise<boolean> {
    const { sentAt, ended } = this.#currentPing();
    if (!this.#silence) await Promise.race([ended, pause(Math.max(0, sentAt + PING_WAIT - performance.now()))]);
    return this.#answeredAt >= sentAt;
  }

  /** The recovery that began since the cache last went stale. */
  #recoveryOf(cache: Watched) {
    const recovery = this.#recoveries.get(cache);
    const staleSince = performance.now() - cache.age() + this.#trustLimit;
    return recovery && recovery.startedAt >= staleSince ? recovery : undefined;
  }

  async #waitFor(cache: Watched, startedAt: number): Promise<void> {
    const giveUpAt = () => startedAt + (this.#answeredAt >= startedAt - PING_INTERVAL ? WAIT : WAIT_IN_SILENCE);
    for (let polls = 0; this.isStale(cache) && performance.now() < giveUpAt(); polls++) {
      if (polls % POLLS_PER_RETRY === 0) cache.hurry();
      await pause(POLL_INTERVAL);
    }
  }

  #currentPing() {
    const now = performance.now();
    if (this.#ping && now - this.#ping.sentAt < PING_INTERVAL) return this.#ping;
    // A cache that has had its chance must not sit out a backoff either, while reviews need it.
    for (const cache of this.#recoveries.keys()) cache.hurry();
    return (this.#ping = { sentAt: now, ended: this.#sendPing(now) });
  }

  /** Every account may read /version, and the API server needs no etcd to answer it. */
  async #sendPing(sentAt: number): Promise<void> {
    try {
      await withDeadline(PING_TIMEOUT, undefined, (signal) => this.#client.call({ path: "/version", signal }));
      this.#answeredAt = performance.now();
      // A cache could not recover while the API server was silent, so let each try again.
      if (this.#silence) this.#recoveries.clear();
      this.#silence = undefined;
    } catch {
      if (sentAt > this.#answeredAt) this.#silence = { from: this.#silence?.from ?? sentAt, to: sentAt };
    }
  }
}

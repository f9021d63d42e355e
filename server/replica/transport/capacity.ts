import { KIB, MIB } from "../../support/bytes.ts";
import { BODY_LIMIT } from "./body.ts";
import { HandOff, HandOffCount } from "./hand-off.ts";

export interface LoadLimits {
  /** The API server's own default for mutating requests in flight is 200; this allows for several servers. */
  requests: number;
  /** Small bodies have a budget of their own, so that large ones, however slow, cannot keep them out. */
  smallBytes: number;
  largeBytes: number;
  /** Milliseconds that the event loop may run late before calls are offered to another replica. */
  delay: number;
}

export const LOAD_LIMITS: LoadLimits = { requests: 1024, smallBytes: 16 * MIB, largeBytes: BODY_LIMIT, delay: 500 };

const SMALL_BODY = 256 * KIB;
const SAMPLE_INTERVAL = 100;

const budgetFor = (bytes: number) => (bytes <= SMALL_BODY ? "smallBytes" : "largeBytes");

/** Bounds the work that a replica has taken on. */
export class Load {
  readonly #limits: LoadLimits;
  readonly #bytes = { smallBytes: 0, largeBytes: 0 };
  readonly #handOffs = new HandOffCount();
  #requests = 0;
  #delay = 0;

  constructor(limits = LOAD_LIMITS) {
    this.#limits = limits;
  }

  get requests(): number {
    return this.#requests;
  }

  /** Reserves room for a body before it is read, or returns why there is none. */
  reserve(bytes: number): HandOff | undefined {
    const budget = budgetFor(bytes);
    if (this.#requests >= this.#limits.requests) return new HandOff("requests", "too many reviews are in flight");
    if (this.#bytes[budget] + bytes > this.#limits[budget]) return new HandOff("bytes", "too many bytes are in flight");
    this.#requests++;
    this.#bytes[budget] += bytes;
    return undefined;
  }

  release(bytes: number): void {
    this.#requests--;
    this.#bytes[budgetFor(bytes)] -= bytes;
  }

  /**
   * Throws a HandOff while the event loop runs late, but only once for a review. When every replica is slow,
   * a slow answer is better than ten quick hand-offs and a failed write.
   */
  checkDelay(uid: string): void {
    if (this.#delay <= this.#limits.delay || !this.#handOffs.take(uid, 1)) return;
    throw new HandOff("event-loop", `the event loop is ${Math.round(this.#delay)} ms late`);
  }

  /** Samples the event loop's delay until the signal aborts. */
  watch(signal: AbortSignal): void {
    let last = performance.now();
    const timer = setInterval(() => {
      const now = performance.now();
      this.#delay = now - last - SAMPLE_INTERVAL;
      last = now;
    }, SAMPLE_INTERVAL);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
}

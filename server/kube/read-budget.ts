import { pause, SECOND } from "../support/time.ts";

/** 50 reads a second, after a burst of 200. */
const INTERVAL = 20;
const BURST = 200;

/** How much of the burst a busy namespace must leave for the others. */
const RESERVE = BURST / 2;

/** How much of what it must leave a namespace may book ahead. That is ten reads at most, or 200 ms. */
const BOOKABLE = 0.1;

/** How often each namespace's count of recent requests is halved. */
const HALF_LIFE = 2 * SECOND;

/**
 * Rations a replica's live reads, so that a flood of cache misses does not become a flood on the API server.
 * The more a namespace has asked lately, the more it must leave unspent, so one that asks less is always served first.
 */
export class ReadBudget {
  readonly #asked = new Map<string, number>();
  #left = BURST;
  #filledAt = performance.now();
  #halvedAt = performance.now();

  /** Whether a write in that namespace may read now. `cost` is for a read that is as much work as several. */
  take(namespace = "", cost = 1): boolean {
    return this.#charge(namespace, cost, 0) !== undefined;
  }

  /** In how many milliseconds a write in that namespace may read, or undefined if it may not soon. */
  book(namespace: string): number | undefined {
    return this.#charge(namespace, 1, BOOKABLE);
  }

  /** For work that is in no hurry. Resolves to whether its turn came within that many milliseconds. */
  async waitForTurn(patience: number): Promise<boolean> {
    for (const until = performance.now() + patience; performance.now() < until; await pause(INTERVAL)) {
      if (this.take()) return true;
    }
    return false;
  }

  #charge(namespace: string, cost: number, bookable: number): number | undefined {
    this.#refill();
    const asked = this.#asked.get(namespace) ?? 0;
    this.#asked.set(namespace, asked + cost);
    const toLeave = Math.min(asked, RESERVE);
    if (this.#left - cost < toLeave * (1 - bookable)) return undefined;
    this.#left -= cost;
    return Math.max(0, toLeave - this.#left) * INTERVAL;
  }

  #refill(): void {
    const now = performance.now();
    this.#left = Math.min(BURST, this.#left + (now - this.#filledAt) / INTERVAL);
    this.#filledAt = now;

    if (now - this.#halvedAt < HALF_LIFE) return;
    const kept = 0.5 ** ((now - this.#halvedAt) / HALF_LIFE);
    this.#halvedAt = now;
    for (const [namespace, asked] of this.#asked) {
      if (asked * kept < 1) this.#asked.delete(namespace);
      else this.#asked.set(namespace, asked * kept);
    }
  }
}

/** How long to wait for a live read: half of a review's budget, which leaves the rest for another replica. */
export const LIVE_READ_TIMEOUT = 2 * SECOND;

// Tenants' policies run on the thread that serves everyone. So each piece of their work is small, one piece runs for
// each turn of the event loop, and a namespace that has used its share of the thread runs none.
import { RoundRobin } from "../../../../kube/round-robin.ts";
import { pause, SECOND } from "../../../../support/time.ts";

const SHARE = 0.1;
const BURST = SECOND;

interface Waiting {
  account: string;
  start: (isAllowed: boolean) => void;
}

export class Turns {
  readonly #waiting = new RoundRobin<Waiting>();
  /** By account, when it will have earned back all that it has spent. */
  readonly #evenAt = new Map<string, number>();
  readonly #now: () => number;
  #isRunning = false;

  constructor(now = () => performance.now()) {
    this.#now = now;
  }

  /** Resolves to whether the account has time left. All that the caller then does, until it waits, is charged to it. */
  take(account: string): Promise<boolean> {
    if (this.#debtOf(account) > 0) return Promise.resolve(false);
    return new Promise((start) => {
      this.#waiting.add({ account, start }, account);
      if (!this.#isRunning) this.#runNext();
    });
  }

  /** For work that is in no hurry. */
  async waitFor(account: string, signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      if (await this.take(account)) return true;
      await pause(Math.max(1, this.#debtOf(account)), signal);
    }
    return false;
  }

  charge(account: string, ms: number): void {
    this.#evenAt.set(account, Math.max(this.#evenAt.get(account) ?? 0, this.#now()) + ms / SHARE);
  }

  /** How many milliseconds it must wait. */
  #debtOf(account: string): number {
    const owed = (this.#evenAt.get(account) ?? 0) - this.#now();
    if (owed <= 0) this.#evenAt.delete(account);
    return owed - BURST / SHARE;
  }

  #runNext(): void {
    let next = this.#waiting.take();
    for (; next && this.#debtOf(next.account) > 0; next = this.#waiting.take()) next.start(false);
    this.#isRunning = next !== undefined;
    if (!next) return;
    const { account, start } = next;
    let startedAt = 0;
    // Node runs every promise job that the first starts, and nothing else, before the second.
    setImmediate(() => {
      startedAt = this.#now();
      start(true);
    });
    setImmediate(() => {
      this.charge(account, this.#now() - startedAt);
      this.#runNext();
    });
  }
}

export const OUT_OF_TIME = `this namespace's policies have used up their ${SHARE * 100}% of a replica's time`;

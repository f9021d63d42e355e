import { SECOND } from "../../../support/time.ts";

const BURST = 20;
const INTERVAL = 5 * SECOND;

/** Slows the repairs for one trigger, so that a fight with another controller over an object cannot flood the API server. */
export class Pace {
  /** By trigger: the time at which its allowance of repairs is full again. */
  readonly #evenAt = new Map<string, number>();

  /** How many milliseconds it must wait. With none, a repair is counted. */
  waitFor(uid: string, now = performance.now()): number | undefined {
    const evenAt = Math.max(this.#evenAt.get(uid) ?? now, now) + INTERVAL;
    const wait = evenAt - now - BURST * INTERVAL;
    if (wait > 0) return wait;
    this.#evenAt.set(uid, evenAt);
    return undefined;
  }

  forget(uid: string): void {
    this.#evenAt.delete(uid);
  }
}

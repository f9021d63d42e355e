/**
 * Parsing takes up to 64 bytes for each value, so this many is some 64 MiB. One body with more is still let in, alone.
 */
const MOST_VALUES_IN_MEMORY = 1_000_000;

/** An ordinary review has under a thousand. One with fewer than this never waits. */
export const FEW_VALUES = 20_000;

/** Lets bodies that would take much memory once parsed take turns, in the order of their arrival. */
export class Turns {
  readonly #waiting: { values: number; start: () => void }[] = [];
  #values = 0;

  /** Resolves when there is room. Call `release` with the same number once the review is answered. */
  take(values: number): Promise<void> {
    return new Promise((start) => {
      this.#waiting.push({ values, start });
      this.#startNext();
    });
  }

  release(values: number): void {
    this.#values -= values;
    this.#startNext();
  }

  #startNext(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (this.#values > 0 && this.#values + next.values > MOST_VALUES_IN_MEMORY) return;
      this.#values += next.values;
      this.#waiting.shift()?.start();
    }
  }
}

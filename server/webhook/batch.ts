/** Calls that wait here count as in flight, so a batch stays far below the limit on those. */
export const BATCH_SIZE = 64;

/**
 * Lets calls that arrive together go through each step together: all are read, then parsed, decided and answered.
 * Each step's code then stays in the CPU's caches, where taking calls one by one evicts it every time.
 * Nothing waits for a call that has yet to arrive.
 */
export class Batch {
  readonly #waiting: (() => void)[] = [];

  /** Resolves once the event loop has read every socket that was ready, or as soon as the batch is full. */
  join(): Promise<void> {
    return new Promise((resolve) => {
      const size = this.#waiting.push(resolve);
      if (size === 1) setImmediate(() => this.#start());
      if (size === BATCH_SIZE) this.#start();
    });
  }

  #start(): void {
    for (const resume of this.#waiting.splice(0)) resume();
  }
}

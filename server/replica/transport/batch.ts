/** Smaller batches answer fewer calls under a flood, and recover from it no sooner. */
export const BATCH_SIZE = 64;

/**
 * Lets calls that arrive together go through each step together: all are read, then parsed, decided and answered.
 * Each step's code then stays in the CPU's caches, where taking calls one by one evicts it every time.
 * Nothing waits for a call that has yet to arrive.
 *
 * A turn of the event loop takes one batch. Node accepts one connection a turn, so long turns would leave new callers
 * and the kubelet's probes waiting behind the connections that are already open.
 */
export class Batch {
  readonly #waiting: (() => void)[] = [];

  /** Resolves once the event loop has read every socket that was ready, and earlier batches have had their turns. */
  join(): Promise<void> {
    return new Promise((resolve) => {
      if (this.#waiting.push(resolve) === 1) setImmediate(() => this.#start());
    });
  }

  #start(): void {
    for (const resume of this.#waiting.splice(0, BATCH_SIZE)) resume();
    if (this.#waiting.length > 0) setImmediate(() => this.#start());
  }
}

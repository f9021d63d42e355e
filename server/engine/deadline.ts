import { setMaxListeners } from "node:events";

/** When a request must be answered. Most never wait for anything, so the timer starts only on demand. */
export class Deadline {
  readonly #at: number;
  #controller?: AbortController;
  #timer?: NodeJS.Timeout;

  constructor(ms: number) {
    this.#at = performance.now() + ms;
  }

  /** Milliseconds left; negative once it has passed. */
  remaining(): number {
    return this.#at - performance.now();
  }

  /** An earlier deadline, after that share of the time that is left. It must be released too. */
  share(fraction: number): Deadline {
    return new Deadline(this.remaining() * fraction);
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      const controller = (this.#controller = new AbortController());
      // Every rule and read of a request waits on it.
      setMaxListeners(0, controller.signal);
      const expire = () => controller.abort(new DOMException("it did not answer by the deadline", "TimeoutError"));
      this.#timer = setTimeout(expire, Math.max(0, this.remaining()));
    }
    return this.#controller.signal;
  }

  /** The work's result, or a rejection at the deadline. */
  race<T>(work: T | Promise<T>): T | Promise<T> {
    if (!(work instanceof Promise)) return work;
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const expire = () => reject(signal.reason);
      work.then(resolve, reject).finally(() => signal.removeEventListener("abort", expire));
      // A later turn, so that work with nothing to wait for still gets to answer.
      if (signal.aborted) setImmediate(expire);
      else signal.addEventListener("abort", expire);
    });
  }

  /** Stops the timer. Call it once the request is answered. */
  release(): void {
    clearTimeout(this.#timer);
  }
}

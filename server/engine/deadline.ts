import { setMaxListeners } from "node:events";

/** When a request must be answered. Most never wait for anything, so the timer starts only on demand. */
export class Deadline {
  readonly #at: number;
  readonly #listeners: ((reason: Error) => void)[] = [];
  /** Set once it has passed. */
  #reason?: Error;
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
      // Every read of a request waits on it.
      setMaxListeners(0, controller.signal);
      if (this.#reason) controller.abort(this.#reason);
      else this.#whenPassed((reason) => controller.abort(reason));
    }
    return this.#controller.signal;
  }

  /** The work's result, or a rejection at the deadline. It needs no signal, which costs more than most rules do. */
  race<T>(work: T | Promise<T>): T | Promise<T> {
    if (!(work instanceof Promise)) return work;
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      // A later turn, so that work with nothing to wait for still gets to answer.
      if (this.#reason) setImmediate(reject, this.#reason);
      else this.#whenPassed(reject);
    });
  }

  #whenPassed(listener: (reason: Error) => void): void {
    this.#listeners.push(listener);
    this.#timer ??= setTimeout(
      () => {
        const reason = (this.#reason = new DOMException("it did not answer by the deadline", "TimeoutError"));
        for (const one of this.#listeners) one(reason);
      },
      Math.max(0, this.remaining()),
    );
  }

  /** Stops the timer. Call it once the request is answered. */
  release(): void {
    clearTimeout(this.#timer);
  }
}

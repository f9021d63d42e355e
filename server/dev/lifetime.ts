import { setMaxListeners } from "node:events";

/** Collects what must be undone, and undoes it in reverse order. */
export class Lifetime {
  readonly #controller = new AbortController();
  readonly #cleanups: (() => Promise<unknown>)[] = [];
  #stopped?: Promise<void>;

  /** Aborts when the stop begins. */
  readonly signal: AbortSignal = this.#controller.signal;

  /** Runs `build`. If it fails, or `cancel` aborts while it runs, whatever it had started is stopped. */
  static async start<T>(cancel: AbortSignal | undefined, build: (lifetime: Lifetime) => Promise<T>): Promise<T> {
    cancel?.throwIfAborted();
    const lifetime = new Lifetime();
    const abort = () => lifetime.#controller.abort();
    setMaxListeners(0, lifetime.signal);
    cancel?.addEventListener("abort", abort);
    try {
      return await build(lifetime);
    } catch (error) {
      await lifetime.stop();
      throw error;
    } finally {
      cancel?.removeEventListener("abort", abort);
    }
  }

  readonly onStop = (cleanup: () => Promise<unknown>): void => void this.#cleanups.push(cleanup);

  readonly stop = (): Promise<void> => (this.#stopped ??= this.#cleanUp());

  async #cleanUp(): Promise<void> {
    this.#controller.abort();
    for (const cleanup of this.#cleanups.toReversed()) await cleanup();
  }
}

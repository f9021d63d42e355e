// The work that is under way at registries. Each question is asked once at a time, whoever waits for it.
import { setMaxListeners } from "node:events";
import { MIB } from "../../support/bytes.ts";
import { SECOND, unlessAborted, withDeadline } from "../../support/time.ts";
import { Unreachable } from "./errors.ts";
import type { Route } from "./registry/transport.ts";

const FLIGHT_TIMEOUT = 30 * SECOND;

/** A namespace's writes have a share, of which one slow registry can take only a part. */
const MOST_FLIGHTS = 256;
const MOST_FLIGHTS_TO_A_HOST = 64;
const MOST_BYTES = 32 * MIB;

interface Flight {
  namespace: string;
  host: string;
  bytes: number;
  startedAt: number;
  result: Promise<unknown>;
}

export interface Question<T> extends Pick<Flight, "namespace" | "host"> {
  key: string;
  /** Counted from the start of the work, so that a write which joins a hanging one is told at once. */
  patience: number;
  work: (limits: Pick<Route, "signal" | "charge">) => Promise<T>;
}

export class Flights {
  readonly #byKey = new Map<string, Flight>();
  readonly #byNamespace = new Map<string, Set<Flight>>();

  async join<T>(question: Question<T>): Promise<T> {
    const { result, startedAt } = this.#byKey.get(question.key) ?? this.#start(question);
    const left = Math.max(0, startedAt + question.patience - performance.now());
    return withDeadline(left, undefined, (signal) =>
      unlessAborted(result as Promise<T>, signal).catch((error: unknown) => {
        if (!signal.aborted) throw error;
        throw new Unreachable(`${question.host} has not answered within ${question.patience / SECOND} s`);
      }),
    );
  }

  #start<T>({ key, namespace, host, work }: Question<T>): Flight {
    const share = this.#byNamespace.get(namespace) ?? new Set();
    const toHost = [...share].filter((other) => other.host === host);
    const busy = () => new Unreachable("this namespace's writes ask too much of registries at once");
    if (share.size >= MOST_FLIGHTS || toHost.length >= MOST_FLIGHTS_TO_A_HOST) throw busy();

    function charge(bytes: number): void {
      flight.bytes += bytes;
      if ([...share].reduce((sum, other) => sum + other.bytes, 0) > MOST_BYTES) throw busy();
    }
    const ended = new AbortController();
    const result = withDeadline(FLIGHT_TIMEOUT, ended.signal, (signal) => {
      setMaxListeners(0, signal);
      // A request that is still open when another has failed would otherwise outlast its share.
      return work({ signal, charge }).finally(() => ended.abort());
    }).finally(() => {
      this.#byKey.delete(key);
      share.delete(flight);
      if (share.size === 0) this.#byNamespace.delete(namespace);
    });
    const flight: Flight = { namespace, host, bytes: 0, startedAt: performance.now(), result };
    this.#byKey.set(key, flight);
    this.#byNamespace.set(namespace, share.add(flight));
    return flight;
  }
}

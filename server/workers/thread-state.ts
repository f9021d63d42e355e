// A rule's `state` inside a worker. Every read goes to the serving thread, which has the caches and knows their age.
import { receiveMessageOnPort } from "node:worker_threads";
import { keyOf, type KubeObject, type Resource } from "../kube/object.ts";
import { describeLookup } from "../rules/lookups.ts";
import { StateUnavailable, type LiveOptions, type State } from "../rules/state.ts";
import { deepFreeze } from "../support/json.ts";
import {
  Slot,
  WAITING,
  type FromWorker,
  type ListChanges,
  type Read,
  type ReadResult,
  type WorkerData,
} from "./protocol.ts";

export class RemoteReads {
  readonly #data: WorkerData;
  readonly #send: (message: FromWorker) => void;
  readonly #waiting = new Map<number, (result: ReadResult) => void>();
  /** Only the kinds that a rule has listed in this worker, so that a spare one holds none. */
  readonly #mirrors = new Map<string, Map<string, KubeObject>>();
  #lastId = 0;
  #timeListing = 0;

  constructor(data: WorkerData, send: (message: FromWorker) => void) {
    this.#data = data;
    this.#send = send;
  }

  stateFor(callId: number): State {
    return new RemoteState(this, callId);
  }

  async read(callId: number, read: Read): Promise<unknown> {
    const readId = ++this.#lastId;
    this.#send({ type: "read", callId, readId, read });
    return valueOf(await new Promise<ReadResult>((resolve) => this.#waiting.set(readId, resolve)));
  }

  settle({ readId, ...result }: ReadResult & { readId: number }): void {
    this.#waiting.get(readId)?.(result);
    this.#waiting.delete(readId);
  }

  /** `list` is synchronous, so this blocks until the serving thread has said what has changed. */
  mirrorOf(callId: number, kind: Resource<KubeObject>): Map<string, KubeObject> {
    const { status, listPort } = this.#data;
    const startedAt = performance.now();
    try {
      Atomics.store(status, Slot.listing, WAITING);
      this.#send({ type: "read", callId, readId: 0, read: { verb: "list", kind } });
      Atomics.wait(status, Slot.listing, WAITING);
      const { stored, removed } = valueOf(receiveMessageOnPort(listPort)?.message as ReadResult) as ListChanges;
      const mirror = this.#mirrors.get(describeLookup(kind)) ?? new Map<string, KubeObject>();
      for (const key of removed) mirror.delete(key);
      for (const object of stored) mirror.set(keyOf(object.metadata), object);
      this.#mirrors.set(describeLookup(kind), mirror);
      return mirror;
    } finally {
      Atomics.store(status, Slot.listing, 0);
      this.#timeListing += performance.now() - startedAt;
    }
  }

  /** The milliseconds spent in `mirrorOf` since this was last called. */
  takeTimeListing(): number {
    const ms = this.#timeListing;
    this.#timeListing = 0;
    return ms;
  }
}

function valueOf({ json, failure }: ReadResult): unknown {
  if (!failure) return json && deepFreeze(JSON.parse(json));
  throw Object.assign(failure.handOff ? new StateUnavailable() : new Error(), { message: failure.reason });
}

class RemoteState implements State {
  readonly #reads: RemoteReads;
  readonly #callId: number;
  /** One call asks once for each kind, so that a loop over `list` is the rule's own time. */
  #listed?: Map<string, Map<string, KubeObject>>;

  constructor(reads: RemoteReads, callId: number) {
    this.#reads = reads;
    this.#callId = callId;
  }

  get<T extends KubeObject>(kind: Resource<T>, name: string, namespace?: string) {
    return this.#reads.read(this.#callId, { verb: "get", kind, name, namespace }) as Promise<T | undefined>;
  }

  live<T extends KubeObject>(kind: Resource<T>, namespace?: string, options?: LiveOptions) {
    const read = this.#reads.read(this.#callId, { verb: "live", kind, namespace, options }) as Promise<T[]>;
    return read.then((objects) => [...objects]);
  }

  list<T extends KubeObject>(kind: Resource<T>, namespace?: string) {
    const mirror = this.#listed?.get(describeLookup(kind)) ?? this.#reads.mirrorOf(this.#callId, kind);
    (this.#listed ??= new Map()).set(describeLookup(kind), mirror);
    const all = [...mirror.values()] as T[];
    return namespace === undefined ? all : all.filter(({ metadata }) => metadata?.namespace === namespace);
  }

  of(): never {
    throw new Error("it reads state.of, which serves only the built-in rules");
  }
}

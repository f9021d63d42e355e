// The watches that rules share, and what they keep of an object.
import { createHash } from "node:crypto";
import { WatchCache, type Listener } from "../../kube/cache.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { apiVersionOf, type RawObject, type Resource } from "../../kube/object.ts";
import { fieldsOf, listOf } from "../../support/json.ts";
import type { Logger } from "../../support/log.ts";

export interface Seen {
  uid: string;
  name: string;
  namespace?: string;
  resourceVersion: string;
  /** Changes with its content, labels or annotations, and not with its status. */
  stamp: string;
  /** In milliseconds, of which the API server records only whole seconds. */
  createdAt: number;
  writtenAt: number;
  isGoing: boolean;
  /** The object as JSON, which takes far less memory than its tree. */
  json: string;
}

export type Watch = WatchCache<RawObject, Seen>;

/** Long enough that nobody can make an edit that keeps it. */
export const fingerprint = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 14);

export function stampOf({
  apiVersion: _version,
  kind: _kind,
  status: _status,
  metadata,
  ...content
}: RawObject): string {
  return fingerprint([content, metadata?.labels, metadata?.annotations]);
}

export function toSeen(object: RawObject): Seen {
  const { managedFields, ...metadata } = object.metadata ?? {};
  const { uid = "", name = "", namespace, resourceVersion = "", creationTimestamp = "", deletionTimestamp } = metadata;
  const createdAt = Date.parse(creationTimestamp);
  const writes = listOf(managedFields)
    .map(fieldsOf)
    .flatMap(({ subresource, time }) => (subresource ? [] : Date.parse(String(time)) || []));
  return {
    uid,
    name,
    namespace,
    resourceVersion,
    stamp: stampOf(object),
    createdAt,
    writtenAt: Math.max(createdAt, ...writes),
    isGoing: Boolean(deletionTimestamp),
    json: JSON.stringify({ ...object, metadata }),
  };
}

export const objectOf = ({ json }: Seen) => JSON.parse(json) as RawObject;

export class Watches {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #open = new Map<string, { watch: Watch; users: number; running: AbortController }>();

  constructor(client: KubeClient, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  /** Tells the listener of each object that is there, and of each change until the signal aborts. */
  follow(kind: Resource, selection: Selection, listener: Listener<Seen>, signal: AbortSignal): Watch {
    signal.throwIfAborted();
    const key = JSON.stringify([apiVersionOf(kind), kind.plural, selection]);
    const shared = this.#open.get(key) ?? this.#start(kind, selection);
    const { watch, running } = shared;
    this.#open.set(key, shared);
    shared.users++;
    for (const [name, seen] of watch.entries()) listener(name, seen, undefined);
    const unsubscribe = watch.onChange(listener);
    signal.addEventListener("abort", () => {
      unsubscribe();
      if (--shared.users > 0) return;
      this.#open.delete(key);
      running.abort();
    });
    return watch;
  }

  #start(kind: Resource, selection: Selection) {
    const watch: Watch = new WatchCache(this.#client, kind, { ...selection, log: this.#log, keep: toSeen });
    const running = new AbortController();
    void watch.run(running.signal);
    return { watch, running, users: 0 };
  }
}

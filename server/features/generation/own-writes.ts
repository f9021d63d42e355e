// Tells the controller's writes from others'. A label or a field manager could not, since anyone may set those.
import { keyOf, type RawObject } from "../../kube/object.ts";
import { stampOf, type Seen } from "./watches.ts";

/** A watch reports a write long before this many more are made. */
const REMEMBERED = 10_000;

export class OwnWrites {
  /** By name, since a new object has no UID yet. */
  readonly #inFlight = new Map<string, Set<Promise<unknown>>>();
  readonly #done = new Set<string>();

  async track(object: RawObject, write: Promise<RawObject>): Promise<RawObject> {
    const key = keyOf(object.metadata);
    const noted = write.then((stored) => {
      this.#done.add(`${stored.metadata?.uid} ${stampOf(stored)}`);
      if (this.#done.size > REMEMBERED) this.#done.delete(this.#done.values().next().value ?? "");
      return stored;
    });
    const writes = this.#inFlight.get(key) ?? new Set();
    this.#inFlight.set(key, writes.add(noted));
    try {
      return await noted;
    } finally {
      writes.delete(noted);
      if (writes.size === 0) this.#inFlight.delete(key);
    }
  }

  /** A watch may tell of a write before its answer comes. */
  async has(seen: Seen): Promise<boolean> {
    const writes = this.#inFlight.get(keyOf(seen));
    if (writes) await Promise.allSettled(writes);
    return this.#done.has(`${seen.uid} ${seen.stamp}`);
  }
}

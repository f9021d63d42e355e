import { keyOf, type KubeObject, type Resource } from "../kube/object.ts";
import { describeLookup } from "../rules/lookups.ts";
import type { ListChanges } from "./protocol.ts";

/** What one worker has been sent of each kind. A cache replaces an object that changes, so identity tells them apart. */
export class SentLists {
  readonly #sent = new Map<string, readonly KubeObject[]>();

  /** The changes since the last call, as JSON. If they cannot be written, the worker's copy stays as it was. */
  changes(kind: Resource<KubeObject>, now: readonly KubeObject[]): string {
    const json = JSON.stringify(changesBetween(this.#sent.get(describeLookup(kind)) ?? [], now));
    this.#sent.set(describeLookup(kind), now);
    return json;
  }
}

function changesBetween(before: readonly KubeObject[], now: readonly KubeObject[]): ListChanges {
  // Most calls find no change, or a few close together.
  let start = 0;
  while (start < now.length && now[start] === before[start]) start++;
  let end = 0;
  while (end < Math.min(now.length, before.length) - start && now.at(-1 - end) === before.at(-1 - end)) end++;
  const [old, current] = [
    new Set(before.slice(start, before.length - end)),
    new Set(now.slice(start, now.length - end)),
  ];

  const stored = [...current].filter((object) => !old.has(object));
  const replaced = new Set(stored.map(({ metadata }) => keyOf(metadata)));
  const gone = [...old].filter((object) => !current.has(object)).map(({ metadata }) => keyOf(metadata));
  return { stored, removed: gone.filter((key) => !replaced.has(key)) };
}

import { createPatch, Pointer, type Operation as PatchOperation } from "rfc6902";
import type { RawObject } from "../kube/object.ts";
import { fieldsOf, isFields } from "../support/json.ts";

export type { PatchOperation };

/**
 * A copy of an object for a mutator to edit, and the JSON Patch of the edits.
 * JSON.parse rounds integers above 2^53, so a patch must never restate a value: what moved in a list is moved.
 */
export class Draft {
  readonly object: RawObject;
  readonly #original: RawObject;
  /** The part of the original that each part of the copy was made from. */
  readonly #origins = new Map<unknown, unknown>();
  readonly #rounded = new Set<unknown>();

  constructor(original: RawObject) {
    this.#original = original;
    this.object = this.#copy(original) as RawObject;
  }

  patch(): PatchOperation[] {
    const patch = this.#diff(this.#original, this.object, new Pointer());
    if (patch.length === 0) return patch;
    // Through JSON now, so that a value which cannot be sent fails the rule that set it.
    return JSON.parse(JSON.stringify(patch), (_, value: unknown) => {
      if (!this.#rounded.has(value)) return value;
      throw new RangeError("it copied an integer above 2^53, which would lose digits. Leave that field where it is.");
    }) as PatchOperation[];
  }

  #copy(value: unknown): unknown {
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) this.#rounded.add(value);
    if (typeof value !== "object" || value === null) return value;
    // fromEntries keeps `__proto__` as an ordinary key, where assignment would not.
    const copy = Array.isArray(value)
      ? value.map((item) => this.#copy(item))
      : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#copy(item)]));
    this.#origins.set(copy, value);
    return copy;
  }

  /** The library compares all but lists. It starts its paths at the values that it is given. */
  #diff(before: unknown, after: unknown, at: Pointer): PatchOperation[] {
    const diffLists = (from: unknown, to: unknown, below: Pointer) =>
      Array.isArray(from) && Array.isArray(to) ? this.#diffLists(from, Array.from(to, asInJson), below) : undefined;
    const prefix = at.toString();
    return createPatch(before, after, diffLists).map((operation) => ({
      ...operation,
      ...("from" in operation && { from: prefix + operation.from }),
      path: prefix + operation.path,
    }));
  }

  /** The library's list difference takes quadratic time, and restates the items that it shifts. */
  #diffLists(before: unknown[], after: unknown[], at: Pointer): PatchOperation[] {
    const sources = pair(before, after, [(item) => this.#origins.get(item) ?? item, nameOf, isFields]);
    const kept = new Set(sources);
    const item = (index: number) => at.add(String(index));
    const patch: PatchOperation[] = [];
    for (let index = before.length - 1; index >= 0; index--) {
      if (!kept.has(index)) patch.push({ op: "remove", path: item(index).toString() });
    }

    // The items still to be placed, with the next one last. They follow those that are in place.
    const waiting = [...before.keys()].filter((index) => kept.has(index)).toReversed();
    for (const [index, source] of sources.entries()) {
      const path = item(index).toString();
      if (source === undefined) {
        patch.push({ op: "add", path, value: after[index] });
        continue;
      }
      const position = waiting.lastIndexOf(source);
      const ahead = waiting.length - 1 - position;
      if (ahead > 0) patch.push({ op: "move", from: item(index + ahead).toString(), path });
      waiting.splice(position, 1);
      for (const operation of this.#diff(before[source], after[index], item(index))) patch.push(operation);
    }
    return patch;
  }
}

const asInJson = (item: unknown) => item ?? null;
const nameOf = (item: unknown) => fieldsOf(item)["name"];

/** For each item of `after`, the index of the item of `before` that it continues: the first free one with its key. */
function pair(before: unknown[], after: unknown[], keys: ((item: unknown) => unknown)[]): (number | undefined)[] {
  const sources: (number | undefined)[] = after.map(() => undefined);
  for (const keyOf of keys) {
    const taken = new Set(sources);
    const free = new Map<unknown, number[]>();
    for (let index = before.length - 1; index >= 0; index--) {
      const key = keyOf(before[index]);
      if (taken.has(index) || key === undefined) continue;
      if (!free.get(key)?.push(index)) free.set(key, [index]);
    }
    for (const [index, item] of after.entries()) sources[index] ??= free.get(keyOf(item))?.pop();
  }
  return sources;
}

import { Pointer, type Operation as PatchOperation } from "rfc6902";
import type { RawObject } from "../kube/object.ts";
import { fieldsOf, isFields, type Fields } from "../support/json.ts";
import { LazyCopy, TooLarge } from "./lazy-copy.ts";

export type { PatchOperation };

/** As many as the API server takes in a client's JSON Patch. */
const MOST_OPERATIONS = 10_000;

/**
 * A copy of an object for a mutator to edit, and the JSON Patch of the edits.
 * JSON.parse rounds integers above 2^53, so a patch must never restate a value: what moved in a list is moved.
 */
export class Draft {
  readonly object: RawObject;
  readonly #original: RawObject;
  readonly #copy: LazyCopy<RawObject>;

  constructor(original: RawObject) {
    this.#original = original;
    this.#copy = new LazyCopy(original);
    this.object = this.#copy.value;
  }

  patch(): PatchOperation[] {
    const json = this.#copy.peek(() => {
      const patch: PatchOperation[] = [];
      for (const operation of this.#diff(this.#original, this.object, new Pointer())) {
        if (patch.push(operation) <= MOST_OPERATIONS) continue;
        throw new TooLarge(`This rule would change more than ${MOST_OPERATIONS} fields.`);
      }
      // Through JSON now, so that a value which cannot be sent fails the rule that set it.
      return JSON.stringify(patch);
    });
    return JSON.parse(json, (_, value: unknown) => {
      if (!isRounded(value) || !holds(this.#original, value)) return value;
      throw new RangeError("it copied an integer above 2^53, which would lose digits. Leave that field where it is.");
    }) as PatchOperation[];
  }

  /** The object as the patch leaves it. */
  result(): RawObject {
    return this.#copy.snapshot();
  }

  *#diff(before: unknown, after: unknown, at: Pointer): Generator<PatchOperation> {
    if (before === after) return;
    if (Array.isArray(before) && Array.isArray(after)) yield* this.#diffLists(before, after, at);
    else if (isFields(before) && isFields(after)) yield* this.#diffFields(before, after, at);
    else yield { op: "replace", path: at.toString(), value: asInJson(after) };
  }

  *#diffFields(before: Fields, after: Fields, at: Pointer): Generator<PatchOperation> {
    const [oldKeys, newKeys] = [Object.keys(before), Object.keys(after)];
    for (const key of oldKeys) {
      if (has(before, key) && !has(after, key)) yield { op: "remove", path: at.add(key).toString() };
    }
    for (const key of newKeys) {
      if (has(after, key) && !has(before, key)) yield { op: "add", path: at.add(key).toString(), value: after[key] };
    }
    for (const key of oldKeys) {
      if (before[key] === after[key] || !has(before, key) || !has(after, key)) continue;
      yield* this.#diff(before[key], after[key], at.add(key));
    }
  }

  /** rfc6902's own takes quadratic time, and restates the items that it shifts. */
  *#diffLists(before: unknown[], edited: unknown[], at: Pointer): Generator<PatchOperation> {
    const item = (index: number) => at.add(String(index));
    const originOf = (one: unknown) => this.#copy.originOf(one);
    if (before.length === edited.length && before.every((one, index) => one === originOf(edited[index]))) {
      for (const [index, one] of before.entries()) {
        if (one !== edited[index]) yield* this.#diff(one, edited[index], item(index));
      }
      return;
    }

    const after = Array.from(edited, asInJson);
    const sources = pair(before, after, [originOf, nameOf, isFields]);
    const kept = new Set(sources);
    for (let index = before.length - 1; index >= 0; index--) {
      if (!kept.has(index)) yield { op: "remove", path: item(index).toString() };
    }

    // The items still to be placed, with the next one last. They follow those that are in place.
    const waiting = [...before.keys()].filter((index) => kept.has(index)).toReversed();
    for (const [index, source] of sources.entries()) {
      const path = item(index).toString();
      if (source === undefined) {
        yield { op: "add", path, value: after[index] };
        continue;
      }
      const position = waiting.lastIndexOf(source);
      const ahead = waiting.length - 1 - position;
      if (ahead > 0) yield { op: "move", from: item(index + ahead).toString(), path };
      waiting.splice(position, 1);
      yield* this.#diff(before[source], after[index], item(index));
    }
  }
}

const has = (fields: Fields, key: string) => Object.hasOwn(fields, key) && fields[key] !== undefined;
const isRounded = (value: unknown) => typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
const holds = (tree: unknown, leaf: unknown): boolean =>
  typeof tree === "object" && tree !== null ? Object.values(tree).some((part) => holds(part, leaf)) : tree === leaf;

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

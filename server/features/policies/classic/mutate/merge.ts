// A strategic merge as Kustomize's kyaml does it, and so Kyverno. It differs from kubectl's: what the patch names in a
// list comes first, and items that repeat a key become one, also in lists that the patch leaves alone.
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import type { RawObject } from "../../../../kube/object.ts";
import { fieldOf, fieldsOf, isFields, listOf, type Fields } from "../../../../support/json.ts";
import { CHARACTER_COST } from "../jmespath/values.ts";
import { shapeOf, type Shape } from "./list-keys.ts";

interface Place {
  path: string;
  shape: Shape | undefined;
  meter: Meter;
}

/** The result shares with `object` all that is left alone. */
export function strategicMerge(object: RawObject, patch: Fields, meter: Meter): unknown {
  return merge(object, patch, { path: "", shape: shapeOf(object), meter });
}

const kindOf = (value: unknown) => (Array.isArray(value) ? "a list" : isFields(value) ? "a map" : "a scalar");

/** Undefined stands for what is absent, on either side and in the result. */
function merge(old: unknown, given: unknown, place: Place): unknown {
  if (given === null) return undefined;
  const value = old ?? given;
  if (given !== undefined && kindOf(given) !== kindOf(value)) {
    fail(`the patch has ${kindOf(given)} at ${place.path}, where the object has ${kindOf(old)}`);
  }
  if (isFields(value)) return mergeMaps(fieldsOf(old), fieldsOf(given), place);
  // kyaml keeps the quotes of the value that it replaces.
  if (typeof old === "string" && given !== undefined) return scalarText(given);
  const keys = place.shape?.keys;
  return keys && Array.isArray(value) ? mergeLists(listOf(old), listOf(given), keys, place) : (given ?? old);
}

function directiveOf(given: unknown, { path }: Place): "merge" | "replace" | "delete" {
  const { $patch = "merge" } = fieldsOf(given);
  if ($patch === "merge" || $patch === "replace" || $patch === "delete") return $patch;
  return fail(`the $patch at ${path} is none of merge, replace and delete`);
}

function mergeMaps(old: Fields, given: Fields, place: Place): Fields | undefined {
  const { path, shape, meter } = place;
  const directive = directiveOf(given, place);
  if (directive === "delete") return undefined;
  const base = directive === "replace" ? {} : old;
  let changed: Map<string, unknown> | undefined;
  for (const key of new Set([...Object.keys(given), ...(shape?.fields.keys() ?? [])])) {
    meter.charge(1);
    const [was, wanted] = [fieldOf(base, key), fieldOf(given, key)];
    if (key === "$patch" || (was === undefined && wanted === undefined)) continue;
    const now = merge(was, wanted, { path: `${path}/${key}`, shape: shape?.fields.get(key), meter });
    if (now === was) continue;
    changed ??= new Map(Object.entries(base));
    if (now === undefined) changed.delete(key);
    else changed.set(key, now);
  }
  meter.charge(changed?.size ?? 0);
  return changed ? Object.fromEntries(changed) : base;
}

/** An item with nothing but a `$patch` is for the whole list. */
const isDirective = (item: unknown) => isFields(item) && Object.keys(item).join() === "$patch";

function isEmpty(item: unknown, { meter }: Place): boolean {
  if (!isFields(item)) return item === undefined || item === null;
  const { length } = Object.keys(item);
  meter.charge(length / 4);
  return length === 0;
}

function mergeLists(old: unknown[], given: unknown[], keys: string[], place: Place): unknown[] | undefined {
  place.meter.charge(2 * (old.length + given.length));
  const directive = directiveOf(given.find(isDirective), place);
  if (directive === "delete") return undefined;
  const named = given.filter((item) => !isDirective(item));
  const items = mergeItems(directive === "replace" ? [] : old, named, keys, place);
  return items.length === old.length && items.every((item, index) => item === old[index]) ? old : items;
}

function mergeItems(old: unknown[], given: unknown[], allKeys: string[], place: Place): unknown[] {
  const keys = allKeys.filter((key, index) => index === 0 || [...old, ...given].some((item) => key in fieldsOf(item)));
  function textsOf(item: unknown): string[] {
    const texts = (keys.length === 0 ? [item] : keys.map((key) => fieldsOf(item)[key])).map(scalarText);
    for (const { length } of texts) place.meter.charge(length * CHARACTER_COST);
    return texts;
  }
  // An item that lacks its key is like no other.
  const idOf = (item: unknown) => (textsOf(item)[0] ? textsOf(item).join("\n") : Symbol());

  const patches = new Map<string | symbol, unknown>();
  for (const item of given) {
    const id = idOf(item);
    if (typeof id === "symbol") fail(`an item of the patch at ${place.path} has no ${keys[0] ?? "value"}`);
    if (!patches.has(id) || old.length === 0) patches.set(id, item);
  }
  const stored = new Map<string | symbol, { item: unknown; isRepeated: boolean }>();
  for (const item of old) {
    const id = idOf(item);
    const isRepeated = stored.has(id);
    if (keys.length > 1) stored.delete(id);
    stored.set(id, { item, isRepeated });
  }

  /** Of two ports with one number, where only one names its protocol, the patch's is dropped. */
  const isShadowed = (item: unknown) => {
    place.meter.charge(old.length);
    const [first, second] = textsOf(item);
    return old.map(textsOf).some((other) => other[0] === first && !other[1] !== !second);
  };
  const named = [...patches.keys()];
  const leading = keys.length > 1 ? named.filter((id) => !stored.has(id) && !isShadowed(patches.get(id))) : named;

  return [...new Set([...leading, ...stored.keys()])]
    .map((id) => {
      const [was, wanted] = [stored.get(id), patches.get(id)];
      const merged = merge(was?.item, wanted, { ...place, shape: { fields: place.shape?.fields ?? new Map() } });
      // kyaml puts the stored item back over one that it has replaced, and the last of its name over the first.
      const isPutBack = was && merged !== undefined && (was.isRepeated || directiveOf(wanted, place) === "replace");
      return isPutBack ? was.item : merged;
    })
    .filter((item) => !isEmpty(item, place));
}

const scalarText = (value: unknown) =>
  typeof value === "object" || value === undefined ? "" : String(value as string);

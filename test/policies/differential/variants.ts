// Objects that differ a little from a suite's own: fields dropped, emptied, retyped, repeated or taken from another.
import { createHash } from "node:crypto";
import type { RawObject } from "../../../server/kube/object.ts";
import { isFields } from "../../../server/support/json.ts";

export type Pick = <T>(choices: readonly T[]) => T;

/** The same seed gives the same choices. */
export function pickerOf(seed: string): Pick {
  let count = 0;
  return (choices) =>
    choices[createHash("sha256").update(`${seed}/${count++}`).digest().readUInt32BE() % choices.length]!;
}

/** A value, and where it stands. An item of a list has the list's `name`. */
interface Place {
  parent: Record<string, unknown>;
  key: string;
  name: string;
  value: unknown;
}

/** What tells an object from others stays as it is. */
const IDENTITY = /^\/(apiVersion|kind|metadata(\/(name|namespace|uid))?)$/;

function placesIn(parent: unknown, path = "", listName = ""): Place[] {
  if (typeof parent !== "object" || parent === null) return [];
  return Object.entries(parent).flatMap(([key, value]) => {
    const name = Array.isArray(parent) ? listName : key;
    const own = IDENTITY.test(`${path}/${key}`) ? [] : [{ parent: parent as Place["parent"], key, name, value }];
    return [...own, ...placesIn(value, `${path}/${key}`, name)];
  });
}

const emptyLike = (value: unknown) =>
  Array.isArray(value) ? [] : isFields(value) ? {} : typeof value === "number" ? 0 : typeof value === "string" && "";

function otherTypesOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return [value[0] ?? "text", {}, "text"];
  if (isFields(value)) return [[value], "text", 1];
  return typeof value === "string" ? [1, true, [value], { value }] : [JSON.stringify(value), [value], 1.5];
}

function changes(pick: Pick, lenders: Place[]): ((place: Place) => void)[] {
  const set = (to: (place: Place) => unknown) => (place: Place) =>
    (place.parent[place.key] = structuredClone(to(place)));
  const borrowed = ({ name, value, parent }: Place) => {
    const alike = lenders.filter(
      (other) => other.name === name && Array.isArray(other.parent) === Array.isArray(parent),
    );
    return pick(alike)?.value ?? value;
  };
  const drop = ({ parent, key }: Place) => (Array.isArray(parent) ? parent.splice(Number(key), 1) : delete parent[key]);
  const empty = set(({ value }) => emptyLike(value));
  const retype = set(({ value }) => pick(otherTypesOf(value)));
  const repeat = (place: Place) => {
    const { parent, value } = place;
    if (Array.isArray(parent)) parent.push(structuredClone(pick([value, borrowed(place)])));
    else if (Array.isArray(value)) value.push(...structuredClone(value));
    else set(borrowed)(place);
  };
  return [drop, drop, drop, empty, empty, set(() => null), retype, retype, repeat, repeat, repeat, set(borrowed)];
}

/** Up to `count` different objects. The fields that the policy's text names are changed most often. */
export function variantsOf(originals: RawObject[], policyText: string, count: number, pick: Pick) {
  const all = changes(
    pick,
    originals.flatMap((object) => placesIn(object)),
  );
  const seen = new Set(originals.map((object) => JSON.stringify(object)));
  const variants = [];
  for (let tries = 0; variants.length < count && tries < count * 10; tries++) {
    const original = pick(originals);
    const object = structuredClone(original);
    for (let left = pick([1, 1, 2, 3]); left > 0; left--) {
      const places = placesIn(object);
      const named = places.filter(({ name }) => policyText.includes(name));
      const place = pick([...places, ...named, ...named, ...named]);
      if (place) pick(all)(place);
    }
    if (seen.size < seen.add(JSON.stringify(object)).size) variants.push({ original, changed: object });
  }
  return variants;
}

import { fieldOf } from "../../support/json.ts";
import { fail } from "../errors.ts";
import { numberOf } from "./numbers.ts";
import { isFields, Opaque, typeOf, type Fields, type Value } from "./value.ts";

export type Entry = readonly [key: Value, value: Value];
export type CelMap = Fields | KeyedMap;

/** A map with a key that is no string. */
export class KeyedMap extends Opaque {
  readonly type = "map";
  readonly entries: ReadonlyMap<unknown, Entry>;

  constructor(entries: readonly Entry[]) {
    super();
    this.entries = new Map(entries.map((entry) => [identityOf(entry[0]), entry]));
  }

  override plain(): Value {
    return fail("a map in JSON has only strings for keys");
  }
}

/** 1, 1u and 1.0 are one key. */
function identityOf(key: Value): unknown {
  if (key instanceof Uint8Array) fail("bytes cannot be a key");
  const number = numberOf(key);
  return typeof number === "number" && Number.isInteger(number) ? BigInt(number) : (number ?? key);
}

export const isMap = (value: Value): value is CelMap => isFields(value) || value instanceof KeyedMap;

/** Of two entries with one key, the later counts. */
export function mapOf(entries: readonly Entry[]): CelMap {
  if (entries.every(([key]) => typeof key === "string")) return Object.fromEntries(entries) as Fields;
  return new KeyedMap(entries);
}

export function lookUp(map: CelMap, key: Value): Value | undefined {
  if (map instanceof KeyedMap) return map.entries.get(identityOf(key))?.[1];
  return typeof key === "string" ? fieldOf(map, key) : undefined;
}

export function entriesOf(map: CelMap): Entry[] {
  if (map instanceof KeyedMap) return [...map.entries.values()];
  return Object.entries(map).filter((entry): entry is [string, Value] => entry[1] !== undefined);
}

export const describeKey = (key: Value) =>
  typeof key === "string" ? key.slice(0, 253) : String(typeof key === "boolean" ? key : (numberOf(key) ?? typeOf(key)));

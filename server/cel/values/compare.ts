import { fail } from "../errors.ts";
import { entriesOf, isMap, lookUp } from "./maps.ts";
import { numberOf } from "./numbers.ts";
import { Nanos } from "./time.ts";
import { isList, type Meter, Opaque, Optional, Struct, typeOf, type Value } from "./value.ts";

/** Reading ten characters costs one, as it does in Kubernetes. */
export const CHARACTER_COST = 0.1;

export function equals(a: Value, b: Value, meter: Meter): boolean {
  if (typeof a === "string") {
    if (typeof b === "string" && a.length === b.length) meter.charge(a.length * CHARACTER_COST);
    return a === b;
  }
  if (a === null || b === null || typeof a === "boolean") return a === b;
  if (typeof a === "number" && typeof b === "number") return a === b;
  if (numberOf(a) !== undefined) return numberOf(b) !== undefined && compareNumbers(a, b) === 0;
  if (isList(a)) {
    if (!isList(b) || a.length !== b.length) return false;
    meter.charge(a.length * CHARACTER_COST);
    return a.every((item, index) => equals(item, b[index] ?? null, meter));
  }
  if (isMap(a)) {
    if (!isMap(b)) return false;
    const [ours, theirs] = [entriesOf(a), entriesOf(b)];
    meter.charge(ours.length + theirs.length);
    return ours.length === theirs.length && ours.every(([key, value]) => bothEqual(value, lookUp(b, key), meter));
  }
  if (typeOf(a) !== typeOf(b)) return false;
  if (a instanceof Optional) return bothEqual(a.value, (b as Optional).value, meter);
  if (a instanceof Struct) return equals(a.fields, (b as Struct).fields, meter);
  return a instanceof Opaque ? a.equals(b as Opaque, meter) : compare(a, b, meter) === 0;
}

const bothEqual = (a: Value | undefined, b: Value | undefined, meter: Meter) =>
  a === undefined || b === undefined ? a === b : equals(a, b, meter);

export function includes(list: readonly Value[], value: Value, meter: Meter): boolean {
  meter.charge(list.length / 2);
  return list.some((item) => equals(value, item, meter));
}

export function compare(a: Value, b: Value, meter: Meter): number {
  const order = orderOf(a, b, meter);
  if (!Number.isNaN(order)) return order;
  const isNumber = numberOf(a) !== undefined && numberOf(b) !== undefined;
  return fail(isNumber ? "NaN has no order" : `no such overload: ${typeOf(a)} and ${typeOf(b)} have no order`);
}

/** -1, 0 or 1, and NaN for values that have no order. */
export function orderOf(a: Value, b: Value, meter: Meter): number {
  if (numberOf(a) !== undefined && numberOf(b) !== undefined) return compareNumbers(a, b);
  if (typeOf(a) === typeOf(b)) {
    if (typeof a === "boolean") return Number(a) - Number(b);
    if (a instanceof Nanos) return sign(a.nanos, (b as Nanos).nanos);
    if (typeof a === "string" || a instanceof Uint8Array) {
      const other = b as typeof a;
      meter.charge(Math.min(a.length, other.length) * CHARACTER_COST);
      return typeof a === "string" ? compareText(a, other as string) : Buffer.compare(a, other as Uint8Array);
    }
  }
  return NaN;
}

export const sign = <T>(a: T, b: T) => (a < b ? -1 : a > b ? 1 : a >= b ? 0 : NaN);

/** An integer is rounded to a double to be compared with one. */
function compareNumbers(a: Value, b: Value): number {
  const [x, y] = [numberOf(a), numberOf(b)];
  return typeof x !== typeof y && [typeOf(a), typeOf(b)].includes("double") ? sign(Number(x), Number(y)) : sign(x, y);
}

/** By code points, where JavaScript's own order is by UTF-16 units. */
export function compareText(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return sign(a.codePointAt(index) ?? -1, b.codePointAt(index) ?? -1);
}

/** The items in the order of their keys, which must all be of one type. */
export function sortedBy(pairs: readonly (readonly [item: Value, key: Value])[], meter: Meter): Value[] {
  meter.charge(pairs.length * Math.log2(pairs.length + 1));
  const [[, first] = [null, 0]] = pairs;
  if (numberOf(first) === undefined) compare(first, first, meter);
  if (pairs.some(([, key]) => typeOf(key) !== typeOf(first))) fail("only items of one type can be sorted");
  return pairs.toSorted(([, a], [, b]) => orderOf(a, b, meter)).map(([item]) => item);
}

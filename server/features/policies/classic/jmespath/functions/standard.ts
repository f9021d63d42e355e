// The functions of JMESPath's specification, and Kyverno's for lists and objects.
import { fail } from "../../../../../cel/errors.ts";
import { plainDouble } from "../../../../../cel/values/numbers.ts";
import type { Meter } from "../../../../../cel/values/value.ts";
import { fieldOf, isFields, type Fields } from "../../../../../support/json.ts";
import type { Expression, Functions } from "../calls.ts";
import {
  areEqual,
  CHARACTER_COST,
  keysOf,
  parseNumber,
  searchCost,
  sortedKeysOf,
  stringOf,
  typeOf,
} from "../values.ts";

type Sortable = string | number;

export const order = <T extends Sortable>(a: T, b: T) => (a < b ? -1 : a > b ? 1 : 0);

function sortedBy(items: unknown[], keyOf: Expression, meter: Meter, direction = 1): unknown[] {
  const keyed = items.map((item) => ({ item, key: keyOf(item) as Sortable }));
  const type = typeof keyed[0]?.key;
  for (const { key } of keyed) {
    if (typeof key !== type || (type !== "string" && type !== "number"))
      fail("sort by numbers alone, or by strings alone");
    meter.charge(Math.log2(items.length) * (1 + String(key).length * CHARACTER_COST));
  }
  return keyed.sort((a, b) => direction * order(a.key, b.key)).map(({ item }) => item);
}

const itself = (item: unknown) => item;

/** Kyverno prints a number here with the precision of 32 bits. */
export function scalarText(value: unknown): string {
  if (typeof value === "string" || typeof value === "boolean") return String(value);
  if (typeof value !== "number") fail(`${typeOf(value)} cannot stand for a string`);
  const single = Math.fround(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  return plainDouble(Number(single.toPrecision(digits)));
}

export const standard: Functions = {
  "abs(number)": Math.abs,
  "ceil(number)": Math.ceil,
  "floor(number)": Math.floor,
  "avg(number[])": (items: number[]) => items.reduce((sum, item) => sum + item, 0) / items.length,
  "type(any)": typeOf,
  "not_null(any...)": (...values: unknown[]) => values.find((value) => value !== null),
  "to_array(any)": (value: unknown) => (Array.isArray(value) ? value : [value]),
  "to_number(any)": (value: unknown) =>
    typeof value === "string" ? parseNumber(value) : typeof value === "number" ? value : null,
  "to_string(any)"(value: unknown) {
    return stringOf(value, this);
  },
  "length(string|array|object)"(value: string | unknown[] | Fields) {
    return (isFields(value) ? keysOf(value, this) : typeof value === "string" ? Array.from(value) : value).length;
  },
  "contains(array|string, any)"(within: string | unknown[], sought: unknown) {
    if (typeof within !== "string") return within.some((item) => areEqual(item, sought, this));
    if (typeof sought !== "string") return false;
    this.charge(searchCost(within, sought));
    return within.includes(sought);
  },
  "starts_with(string, string)": (text: string, start: string) => text.startsWith(start),
  "ends_with(string, string)": (text: string, end: string) => text.endsWith(end),
  "join(string, string[])"(separator: string, items: string[]) {
    for (const item of items) this.charge((item.length + separator.length) * CHARACTER_COST);
    return items.join(separator);
  },
  "reverse(array|string)": (value: string | unknown[]) =>
    typeof value === "string" ? Array.from(value).reverse().join("") : value.toReversed(),
  "map(expression, array)": (expression: Expression, items: unknown[]) => items.map(expression),
  "keys(object)"(fields: Fields) {
    return sortedKeysOf(fields, this);
  },
  "values(object)"(fields: Fields) {
    return sortedKeysOf(fields, this).map((key) => fields[key]);
  },
  "merge(object...)"(...objects: Fields[]) {
    return Object.fromEntries(objects.flatMap((fields) => keysOf(fields, this).map((key) => [key, fields[key]])));
  },
  "sort(string[]|number[])"(items: unknown[]) {
    return sortedBy(items, itself, this);
  },
  "min(string[]|number[])"(items: unknown[]) {
    return sortedBy(items, itself, this)[0];
  },
  "max(string[]|number[])"(items: unknown[]) {
    return sortedBy(items, itself, this, -1)[0];
  },
  "sort_by(array, expression)"(items: unknown[], keyOf: Expression) {
    return items.length < 2 ? items : sortedBy(items, keyOf, this);
  },
  "min_by(array, expression)"(items: unknown[], keyOf: Expression) {
    return (items.length < 2 ? items : sortedBy(items, keyOf, this))[0];
  },
  "max_by(array, expression)"(items: unknown[], keyOf: Expression) {
    return (items.length < 2 ? items : sortedBy(items, keyOf, this, -1))[0];
  },

  "lookup(object|array, string|number)"(within: Fields | unknown[], key: Sortable) {
    if (!Array.isArray(within))
      return typeof key === "string" ? fieldOf(within, key) : fail("an object's key is a string");
    return Number.isInteger(key) ? within[key as number] : fail("a list's index is a whole number");
  },
  "items(object|array, string, string)"(within: Fields | unknown[], keyName: string, valueName: string) {
    const entries = Array.isArray(within)
      ? [...within.entries()]
      : sortedKeysOf(within, this).map((key) => [key, within[key]]);
    this.charge(entries.length * 3);
    return entries.map(([key, value]) => ({ [keyName]: key, [valueName]: value }));
  },
  "object_from_lists(array, array)"(keys: unknown[], values: unknown[]) {
    this.charge(keys.length * 5);
    return Object.fromEntries(keys.map((key, index) => [scalarText(key), values[index] ?? null]));
  },
  "label_match(object, object)"(wanted: Fields, labels: Fields) {
    return keysOf(wanted, this).every((key) => areEqual(wanted[key], fieldOf(labels, key), this));
  },
};

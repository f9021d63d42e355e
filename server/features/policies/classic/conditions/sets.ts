// The operators on sets. They compare text, and a value may be a list, a list in JSON, a range or one string.
import { printDouble } from "../../../../cel/values/numbers.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { isFields } from "../../../../support/json.ts";
import { chargeFor } from "../jmespath/values.ts";
import { compareToBound, fits } from "./comparisons.ts";

/** As Go's `%v` prints it. */
function print(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return Number.isSafeInteger(value) ? String(value) : printDouble(value);
  if (Array.isArray(value)) return `[${value.map(print).join(" ")}]`;
  if (!isFields(value)) return typeof value === "boolean" ? String(value) : "<nil>";
  const members = Object.keys(value)
    .sort()
    .map((key) => `${key}:${print(value[key])}`);
  return `map[${members.join(" ")}]`;
}

function printAll(items: unknown[], meter: Meter): string[] {
  chargeFor(items, meter);
  return items.map(print);
}

const isScalar = (value: unknown) => typeof value !== "object";
const eitherFits = (a: string, b: string, meter: Meter) => fits(a, b, meter) || fits(b, a, meter);

const NOT_JSON = Symbol("not JSON");

/** Undefined for JSON that is no list of strings. */
function listIn(text: string, meter: Meter): string[] | undefined | typeof NOT_JSON {
  meter.charge(text.length / 2);
  if (!/^\s*(?:[-\d"[{]|true|false|null)/.test(text)) return NOT_JSON;
  try {
    const list: unknown = JSON.parse(text) ?? [];
    if (!Array.isArray(list) || list.some((item) => item !== null && typeof item !== "string")) return undefined;
    return list.map((item: string | null) => item ?? "");
  } catch {
    meter.charge(50);
    return NOT_JSON;
  }
}

const RANGE = /^([-|+]?\d+(?:\.\d+)?[A-Za-z]*)-([-|+]?\d+(?:\.\d+)?[A-Za-z]*)$/;

/** Whether each key is in the value. Undefined if the two cannot be compared. */
function membership(key: unknown, value: unknown, meter: Meter): boolean[] | undefined {
  if (!isScalar(key) && !Array.isArray(key)) return undefined;
  const keys = printAll(Array.isArray(key) ? key : [key], meter);
  const among = (items: string[]) => keys.map((one) => items.some((item) => eitherFits(one, item, meter)));
  if (Array.isArray(value)) return among(printAll(value, meter));
  if (typeof value !== "string") return undefined;
  const [first = ""] = keys;
  if (isScalar(key) ? fits(value, first, meter) : keys.length === 1 && first === value) return [true];

  const [, low, high = ""] = RANGE.exec(value) ?? [];
  if (low !== undefined) {
    return keys.map((one) => compareToBound(one, low, meter) >= 0 && compareToBound(one, high, meter) <= 0);
  }
  const list = listIn(value, meter);
  const items = list === NOT_JSON ? [value] : list;
  return items && (isScalar(key) ? [items.includes(first)] : among(items));
}

/** Only the operators that ask about any key take a number or a boolean for a list of one. */
const widened = (key: unknown, value: unknown) =>
  Array.isArray(key) && (typeof value === "number" || typeof value === "boolean") ? [value] : value;

export const anyIn = (key: unknown, value: unknown, meter: Meter) =>
  membership(key, widened(key, value), meter)?.includes(true) === true;
export const allIn = (key: unknown, value: unknown, meter: Meter) =>
  membership(key, value, meter)?.includes(false) === false;
export const allNotIn = (key: unknown, value: unknown, meter: Meter) =>
  membership(key, value, meter)?.includes(true) === false;

export function anyNotIn(key: unknown, value: unknown, meter: Meter): boolean {
  const [, low, high = ""] = (typeof value === "string" && RANGE.exec(value)) || [];
  if (low === undefined || !Array.isArray(key))
    return membership(key, widened(key, value), meter)?.includes(false) === true;
  // Kyverno negates a range at its first dash, so one that starts below zero leaves out only its own text.
  const isOutside = (one: string) =>
    low.startsWith("-") ? one !== value : compareToBound(one, low, meter) < 0 || compareToBound(one, high, meter) > 0;
  return printAll(key, meter).some(isOutside);
}

/** The deprecated `In`. A list of keys takes no wildcards. Undefined if the two cannot be compared. */
function isSubset(key: unknown, value: unknown, meter: Meter): boolean | undefined {
  if (isScalar(key)) {
    const text = print(key);
    if (Array.isArray(value)) return printAll(value, meter).some((item) => eitherFits(text, item, meter));
    if (typeof value === "string" && fits(value, text, meter)) return true;
  } else if (!Array.isArray(key)) return undefined;
  const items = typeof value === "string" ? listIn(value, meter) : value;
  if (!Array.isArray(items) || items.some((item) => typeof item !== "string")) return undefined;
  const known = new Set(printAll(items, meter));
  return printAll(Array.isArray(key) ? key : [key], meter).every((one) => known.has(one));
}

/** The key is a list of one string, and the value is that string. Kyverno then answers yes to both `In` and `NotIn`. */
const isOnly = (key: unknown, value: unknown) =>
  Array.isArray(key) && key.length === 1 && typeof value === "string" && key[0] === value;

export const isIn = (key: unknown, value: unknown, meter: Meter) =>
  isOnly(key, value) || isSubset(key, value, meter) === true;
export const notIn = (key: unknown, value: unknown, meter: Meter) =>
  isOnly(key, value) || isSubset(key, value, meter) === false;

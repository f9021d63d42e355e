// JSON as Go compares and prints it. Whatever walks a value is charged as it goes, since parts can be shared many times.
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { fieldOf, isFields, type Fields } from "../../../../support/json.ts";

export const CHARACTER_COST = 0.1;
const MOST_NESTED = 500;

/** The worst case of a substring search, which compares all of `sought` at each position. */
export const searchCost = (text: string, sought: string) => (text.length * sought.length) / 1000;

export type JsonType = "string" | "number" | "boolean" | "null" | "array" | "object";

export function typeOf(value: unknown): JsonType {
  if (value === null || value === undefined) return "null";
  return Array.isArray(value) ? "array" : (typeof value as JsonType);
}

export function isTruthy(value: unknown, meter: Meter): boolean {
  if (typeof value !== "object" || value === null) return value === 0 || Boolean(value);
  return (Array.isArray(value) ? value : keysOf(value as Fields, meter)).length > 0;
}

export function keysOf(fields: Fields, meter: Meter): string[] {
  const keys = Object.keys(fields);
  meter.charge(keys.length);
  return keys;
}

export function sortedKeysOf(fields: Fields, meter: Meter): string[] {
  const keys = keysOf(fields, meter);
  meter.charge(keys.length * Math.log2(keys.length + 1));
  return keys.sort();
}

function visit(value: unknown, meter: Meter, depth: number): void {
  if (depth > MOST_NESTED) fail(`a value is nested more than ${MOST_NESTED} deep`);
  meter.charge(typeof value === "string" ? 1 + value.length * CHARACTER_COST : 1);
}

export function areEqual(a: unknown, b: unknown, meter: Meter, depth = 0): boolean {
  visit(a, meter, depth);
  if (a === b) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => areEqual(item, b[at], meter, depth + 1));
  }
  if (!isFields(a) || !isFields(b)) return false;
  const keys = keysOf(a, meter);
  return (
    keys.length === keysOf(b, meter).length && keys.every((key) => areEqual(a[key], fieldOf(b, key), meter, depth + 1))
  );
}

/** Charges for the whole of a value, on behalf of code that will copy or print it. */
export function chargeFor(value: unknown, meter: Meter, depth = 0): void {
  visit(value, meter, depth);
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) for (const item of value) chargeFor(item, meter, depth + 1);
  else {
    for (const [key, item] of Object.entries(value)) {
      meter.charge(key.length * CHARACTER_COST);
      chargeFor(item, meter, depth + 1);
    }
  }
}

const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** With sorted keys, and with the characters that matter to HTML escaped. */
export function jsonOf(value: unknown, meter: Meter, depth = 0): string {
  visit(value, meter, depth);
  if (Array.isArray(value)) return `[${value.map((item) => jsonOf(item, meter, depth + 1)).join(",")}]`;
  if (isFields(value)) {
    const member = (key: string) => `${jsonOf(key, meter)}:${jsonOf(value[key], meter, depth + 1)}`;
    return `{${sortedKeysOf(value, meter).map(member).join(",")}}`;
  }
  if (typeof value === "number" && !Number.isFinite(value)) fail(`JSON has no form for ${value}`);
  return JSON.stringify(value ?? null).replace(/[<>&\u2028\u2029]/g, escaped);
}

/** A string as it is, and anything else as JSON. */
export const stringOf = (value: unknown, meter: Meter) => (typeof value === "string" ? value : jsonOf(value, meter));

/** Go's `ParseFloat`, but for hexadecimal. */
export function parseNumber(text: string): number | undefined {
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const number = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

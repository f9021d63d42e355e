// Equality and order. A string is tried as a duration, a quantity, a number and a version, in that order.
import { compareVersions, parseVersion } from "../../../../cel/libraries/semver.ts";
import { SECOND } from "../../../../cel/values/time.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { parseQuantity } from "../../../../kube/quantity.ts";
import { parseDuration } from "../durations.ts";
import { areEqual, CHARACTER_COST, parseNumber } from "../jmespath/values.ts";
import { matchesWildcard, wildcardCost } from "../wildcard.ts";

const PARSE_COST = 10;

const signOf = <T extends number | bigint>(a: T | undefined, b: T | undefined) =>
  a === undefined || b === undefined ? NaN : a < b ? -1 : a > b ? 1 : 0;

const durationIn = (value: unknown) => (typeof value === "string" && value !== "0" ? parseDuration(value) : undefined);
const wholeSeconds = (value: unknown) =>
  Number.isFinite(value) ? BigInt(Math.trunc(value as number)) * SECOND : undefined;
const quantityIn = (value: unknown) => (typeof value === "string" ? parseQuantity(value)?.nanos : undefined);
const numberIn = (value: unknown) =>
  typeof value === "string" ? parseNumber(value) : typeof value === "number" ? value : undefined;

function chargeForParsing(key: unknown, value: unknown, meter: Meter): void {
  const length = (typeof key === "string" ? key.length : 0) + (typeof value === "string" ? value.length : 0);
  meter.charge(PARSE_COST + length * CHARACTER_COST);
}

/** If one is a duration, the other may be a number of seconds. */
function asDurations(key: unknown, value: unknown): number {
  const [a, b] = [durationIn(key), durationIn(value)];
  return a === undefined && b === undefined ? NaN : signOf(a ?? wholeSeconds(key), b ?? wholeSeconds(value));
}

export function fits(pattern: string, text: string, meter: Meter): boolean {
  meter.charge(wildcardCost(pattern, text));
  return matchesWildcard(pattern, text);
}

/** Undefined where Kyverno holds the two to be neither equal nor unequal. */
function equality(key: unknown, value: unknown, meter: Meter): boolean | undefined {
  chargeForParsing(key, value, meter);
  if (key === null) return undefined;
  if (typeof key === "number") return key === numberIn(value);
  if (typeof key !== "string") return areEqual(key, value, meter);
  const sign = asDurations(key, value);
  if (!Number.isNaN(sign)) return sign === 0;
  if (typeof value !== "string") return false;
  const amount = quantityIn(key);
  if (amount === undefined || value === "") return fits(value, key, meter);
  const other = quantityIn(value);
  return other === undefined ? undefined : amount === other;
}

export const equals = (key: unknown, value: unknown, meter: Meter) => equality(key, value, meter) === true;
export const notEquals = (key: unknown, value: unknown, meter: Meter) => equality(key, value, meter) === false;

export function compare(key: unknown, value: unknown, meter: Meter): number {
  chargeForParsing(key, value, meter);
  let sign = asDurations(key, value);
  if (Number.isNaN(sign)) sign = signOf(quantityIn(key), quantityIn(value));
  if (!Number.isNaN(sign)) return sign;
  const number = numberIn(key);
  if (number !== undefined)
    return durationIn(value) === undefined ? signOf(number, numberIn(value)) : asDurations(number, value);
  const [a, b] = [key, value].map((text) => (typeof text === "string" ? parseVersion(text) : undefined));
  return a && b ? compareVersions(a, b) : NaN;
}

export function compareDurations(key: unknown, value: unknown, meter: Meter): number {
  chargeForParsing(key, value, meter);
  const [a, b] = [key, value].map((one) => (typeof one === "string" ? parseDuration(one) : wholeSeconds(one)));
  return signOf(a, b);
}

/** Against one end of a range. */
export function compareToBound(text: string, bound: string, meter: Meter): number {
  chargeForParsing(text, bound, meter);
  const sign = signOf(parseDuration(text), parseDuration(bound));
  return Number.isNaN(sign) ? signOf(quantityIn(text), quantityIn(bound)) : sign;
}

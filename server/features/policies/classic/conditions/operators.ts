// Kyverno's operators. None fails: what an operator cannot compare is false, for most of the negative ones too.
import type { Meter } from "../../../../cel/values/value.ts";
import { compare, compareDurations, equals, notEquals } from "./comparisons.ts";
import { allIn, allNotIn, anyIn, anyNotIn, isIn, notIn } from "./sets.ts";

export type Operator = (key: unknown, value: unknown, meter: Meter) => boolean;

/** A comparison gives a sign, or NaN. */
type Comparison = (key: unknown, value: unknown, meter: Meter) => number;

const orderings = (prefix: string, by: Comparison): Record<string, Operator> => ({
  [`${prefix}GreaterThan`]: (key, value, meter) => by(key, value, meter) > 0,
  [`${prefix}GreaterThanOrEquals`]: (key, value, meter) => by(key, value, meter) >= 0,
  [`${prefix}LessThan`]: (key, value, meter) => by(key, value, meter) < 0,
  [`${prefix}LessThanOrEquals`]: (key, value, meter) => by(key, value, meter) <= 0,
});

const OPERATORS: Record<string, Operator> = {
  Equals: equals,
  NotEquals: notEquals,
  AnyIn: anyIn,
  AllIn: allIn,
  AnyNotIn: anyNotIn,
  AllNotIn: allNotIn,
  ...orderings("", compare),
  ...orderings("Duration", compareDurations),
  Equal: equals,
  NotEqual: notEquals,
  In: isIn,
  NotIn: notIn,
};

export const OPERATOR_NAMES = Object.keys(OPERATORS);

/** The name's case does not matter. */
export const operatorOf = (name: string): Operator | undefined =>
  Object.entries(OPERATORS).find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1];

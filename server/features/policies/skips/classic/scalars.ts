// Whether a value matches a scalar of a pattern. It follows `classic/patterns/scalars.ts`.
import { all } from "../../../../cel/formulas/formula.ts";
import { parseQuantity } from "../../../../kube/quantity.ts";
import { parseDuration } from "../../classic/durations.ts";
import { compileScalar } from "../../classic/patterns/scalars.ts";
import type { Operator, ScalarPattern, Test } from "../../classic/patterns/tree.ts";
import { hasWildcard } from "../../classic/wildcard.ts";
import { compareQuantities, durationOf, quantityOf } from "../amounts.ts";
import { equals, isOneOf, isOrdered } from "../compare.ts";
import { forAll } from "../lists.ts";
import { fitsGlob } from "../strings.ts";
import {
  and,
  bind,
  both,
  constant,
  fails,
  holds,
  just,
  not,
  only,
  or,
  scalar,
  truth,
  typeOf,
  UNKNOWN,
} from "../values.ts";
import type { Known, Value } from "../values.ts";
import { byType, UNMETERED } from "./json.ts";

/** Against a list, each item must match. */
export function matchesScalar(pattern: ScalarPattern, known: Known): Value {
  if (typeOf(known) === "list") return forAll(known, (item) => matchesItem(pattern, item));
  return matchesItem(pattern, known);
}

function matchesItem(pattern: ScalarPattern, known: Known): Value {
  return bind(byType(known), (value) => {
    if (value.kind === "constant") return constant(compileScalar(pattern)(value.value, UNMETERED));
    if (typeOf(value) !== "string" && typeOf(value) !== "int") return UNKNOWN;
    if (pattern.kind === "literal") return matchesLiteral(pattern.value, value);

    const plain = pattern.alternatives.flatMap(([test, other]) => (test && !other ? (plainTextOf(test) ?? []) : []));
    const matched =
      plain.length === pattern.alternatives.length && typeOf(value) === "string"
        ? isOneOf(just(value), plain)
        : or(...pattern.alternatives.map((tests) => and(...tests.map((test) => passes(test, value)))));
    // A pattern also matches its own text.
    return truth(holds(matched), all(fails(matched), fails(isOneOf(just(value), [pattern.text]))));
  });
}

/** A string may spell the number in many ways. */
function matchesLiteral(literal: number | boolean | null, value: Known): Value {
  if (typeOf(value) === "int") return bind(constant(literal ?? 0), (number) => equals(value, number));
  if (typeof literal !== "number") return equals(value, scalar(literal ?? ""));
  return only(holds(equals(value, scalar(String(literal)))), constant(true));
}

export const isAmount = (text: string) => parseDuration(text) !== undefined || parseQuantity(text) !== undefined;

const plainTextOf = (test: Test) =>
  test.operator === "==" && !hasWildcard(test.operand) && !isAmount(test.operand) ? test.operand : undefined;

function passes(test: Test, value: Known): Value {
  if ("low" in test) {
    const isWithin = and(compareAmounts(value, ">=", test.low), compareAmounts(value, "<=", test.high));
    return test.operator === "within"
      ? isWithin
      : or(compareAmounts(value, "<", test.low), compareAmounts(value, ">", test.high));
  }
  const { operator, operand } = test;
  if (isAmount(operand)) return compareAmounts(value, operator, operand);
  if (operator !== "==" && operator !== "!=") return constant(false);
  const fits = typeOf(value) === "string" ? fitsGlob(value, operand) : globOfNumber(operand);
  return operator === "==" ? fits : not(fits);
}

const globOfNumber = (glob: string) =>
  /^\**\??\*+$/.test(glob) ? constant(true) : /[^-\d*?]/.test(glob) ? constant(false) : UNKNOWN;

/** Two texts that are both durations and quantities, such as `5m` and `90m`, have one order either way. */
export function compareAmounts(value: Known, operator: Operator, bound: string): Value {
  const compare = (a: Known, b: Known) => {
    if (operator !== "==" && operator !== "!=") return isOrdered(a, operator, b);
    const isEqual = typeOf(a) === "int" ? equals(a, b) : and(isOrdered(a, "<=", b), isOrdered(a, ">=", b));
    return operator === "==" ? isEqual : not(isEqual);
  };
  if (typeOf(value) === "int") return /^-?\d{1,15}$/.test(bound) ? compare(value, scalar(Number(bound))) : UNKNOWN;
  if (!parseQuantity(bound)) return both(durationOf(value), durationOf(scalar(bound)), compare);
  const sign = both(quantityOf(value), quantityOf(scalar(bound)), compareQuantities);
  return bind(sign, (one) => compare(one, scalar(0)));
}

// Whether a value matches a scalar of a pattern, such as `true`, `nginx:*`, `>=1Gi & <4Gi` or `1-10`.
import type { Meter } from "../../../../cel/values/value.ts";
import { parseQuantity } from "../../../../kube/quantity.ts";
import { parseDuration } from "../durations.ts";
import { matchesWildcard, wildcardCost } from "../wildcard.ts";
import type { Operator, ScalarPattern, Test } from "./tree.ts";

/** An absent value is null. */
export type Predicate = (value: unknown, meter: Meter) => boolean;

const INTEGER = /^[-+]?\d+$/;
const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;

/** Reading a number with its unit takes about as long as this many other steps. */
const AMOUNT_COST = 10;

export function compileScalar(pattern: ScalarPattern): Predicate {
  if (pattern.kind === "literal") return compileLiteral(pattern.value, pattern.isFloat);
  const alternatives = pattern.alternatives.map((tests) => tests.map(compileTest));
  return (value, meter) =>
    value === pattern.text || alternatives.some((tests) => tests.every((test) => test(value, meter)));
}

function compileLiteral(literal: number | boolean | null, isFloat: boolean): Predicate {
  if (literal === null) return (value) => !value;
  if (typeof literal === "boolean") return (value) => value === literal;
  const spelling = isFloat ? DECIMAL : INTEGER;
  return (value, meter) => {
    if (typeof value !== "string") return value === literal;
    meter.charge(value.length / 100);
    return spelling.test(value) && Number(value) === literal;
  };
}

function compileTest(test: Test): Predicate {
  if ("operand" in test) return compileComparison(test.operator, test.operand);
  const isWithin = test.operator === "within";
  const low = compileComparison(isWithin ? ">=" : "<", test.low);
  const high = compileComparison(isWithin ? "<=" : ">", test.high);
  return (value, meter) =>
    isWithin ? low(value, meter) && high(value, meter) : low(value, meter) || high(value, meter);
}

const ORDERS: Record<Operator, (a: bigint, b: bigint) => boolean> = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
};

/** As durations if both sides are durations, else as quantities, else as text. */
function compileComparison(operator: Operator, operand: string): Predicate {
  const scales = [parseDuration, (text: string) => parseQuantity(text)?.nanos].flatMap((read) => {
    const bound = read(operand);
    return bound === undefined ? [] : [{ read, bound }];
  });
  const isEquality = operator === "==" || operator === "!=";
  return (value, meter) => {
    meter.charge(1);
    for (const { read, bound } of scales) {
      meter.charge(AMOUNT_COST);
      const amount = read(asAmount(value));
      if (amount !== undefined) return ORDERS[operator](amount, bound);
    }
    if (!isEquality || typeof value === "object") return false;
    const text = asText(value);
    meter.charge(wildcardCost(operand, text));
    return matchesWildcard(operand, text) === (operator === "==");
  };
}

function asAmount(value: unknown): string {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : value.toFixed(6);
  return value === null ? "0" : typeof value === "string" ? value : "";
}

/** Kyverno spells 1.5 as `1.5E+00`. */
function asText(value: unknown): string {
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return value
    .toExponential()
    .replace(/e([-+])(\d+)/, (_, sign: string, power: string) => `E${sign}${power.padStart(2, "0")}`);
}

// Kyverno's arithmetic on numbers, quantities and durations. Text that is both, as `5m` is, counts as a quantity.
import { fail, quoted } from "../../../../../cel/errors.ts";
import { printDouble } from "../../../../../cel/values/numbers.ts";
import { SECOND } from "../../../../../cel/values/time.ts";
import type { Meter } from "../../../../../cel/values/value.ts";
import { parseQuantity, printQuantity, type Quantity } from "../../../../../kube/quantity.ts";
import { round } from "../../../cel/libraries/helpers.ts";
import { formatDuration, parseDuration, secondsOf } from "../../durations.ts";
import type { Functions } from "../calls.ts";
import { typeOf } from "../values.ts";

/** A bigint is a duration. */
type Operand = number | Quantity | bigint;

const ONE = 10n ** 9n;
const OPERATION_COST = 20;

function operandOf(value: unknown): Operand {
  if (typeof value === "number") return value;
  if (typeof value !== "string") fail(`arithmetic takes no ${typeOf(value)}`);
  return parseQuantity(value) ?? parseDuration(value) ?? fail(`${quoted(value)} is neither a quantity nor a duration`);
}

const nameOf = (operand: Operand) =>
  typeof operand === "number" ? "a number" : typeof operand === "bigint" ? "a duration" : "a quantity";

/** The operation gives undefined for types that it does not take. */
function operator(name: string, operate: (a: Operand, b: Operand) => unknown) {
  return function (this: Meter, first: unknown, second: unknown): unknown {
    this.charge(OPERATION_COST);
    const [a, b] = [operandOf(first), operandOf(second)];
    return operate(a, b) ?? fail(`${name}() cannot take ${nameOf(a)} and ${nameOf(b)}`);
  };
}

const duration = (nanos: bigint) => formatDuration(BigInt.asIntN(64, nanos));
const durationOfSeconds = (seconds: number) =>
  Math.abs(seconds * 1e9) < 2 ** 63
    ? duration(BigInt(Math.trunc(seconds * 1e9)))
    : fail("the duration is out of range");
const asQuantity = (number: number) => parseQuantity(printDouble(number)) ?? fail(`${number} is no quantity`);
const nonZero = <T extends number | bigint>(divisor: T) =>
  Number(divisor) === 0 ? fail("the divisor is zero") : divisor;
const notWhole = () => fail("modulo() takes whole numbers");
const placesOf = ({ scale = -9 }: Quantity) => -scale;

function approximate(quantity: Quantity): number {
  const places = placesOf(quantity);
  return Number(quantity.nanos / 10n ** BigInt(9 - places)) * Number(`1e${-places}`);
}

function sum(a: Operand, b: Operand, sign: 1 | -1): unknown {
  if (typeof a === "number" && typeof b === "number") return a + sign * b;
  if (typeof a === "bigint" && typeof b === "bigint") return duration(a + BigInt(sign) * b);
  if (typeof a !== "object" || typeof b !== "object") return undefined;
  return printQuantity({ nanos: a.nanos + BigInt(sign) * b.nanos, format: (a.nanos === 0n ? b : a).format });
}

function product(a: Operand, b: Operand): unknown {
  if (typeof b !== "number") return typeof a === "number" ? product(b, a) : undefined;
  if (typeof a === "number") return a * b;
  if (typeof a === "bigint") return durationOfSeconds(secondsOf(a) * b);
  return printQuantity({ nanos: (a.nanos * asQuantity(b).nanos) / ONE, format: a.format });
}

function quotient(a: Operand, b: Operand): unknown {
  if (typeof a === "bigint" && typeof b === "bigint") return secondsOf(a) / secondsOf(nonZero(b));
  if (typeof a === "object" && typeof b === "object") return approximate(a) / nonZero(approximate(b));
  if (typeof b !== "number") return undefined;
  if (typeof a === "number") return a / nonZero(b);
  if (typeof a === "bigint") return durationOfSeconds(secondsOf(a) / nonZero(b));
  // The quotient keeps only as many decimal places as the finer of the two has.
  const divisor = asQuantity(b);
  const unit = 10n ** BigInt(9 - Math.max(placesOf(a), placesOf(divisor)));
  return printQuantity({ nanos: ((a.nanos * ONE) / nonZero(divisor.nanos) / unit) * unit, format: a.format });
}

function remainder(a: Operand, b: Operand): unknown {
  if (typeof a === "bigint" && typeof b === "bigint") return duration(a % nonZero(b));
  if (typeof a === "number" && typeof b === "number") {
    return Number.isInteger(a) && Number.isInteger(b) ? (a % nonZero(b)) + 0 : notWhole();
  }
  if (typeof a !== "object" || typeof b !== "object") return undefined;
  if (a.nanos % SECOND !== 0n || b.nanos % SECOND !== 0n) notWhole();
  return printQuantity({ nanos: a.nanos % nonZero(b.nanos), format: a.format });
}

const add = operator("add", (a, b) => sum(a, b, 1));

export const arithmetic: Functions = {
  "add(any, any)": add,
  "subtract(any, any)": operator("subtract", (a, b) => sum(a, b, -1)),
  "multiply(any, any)": operator("multiply", product),
  "divide(any, any)": operator("divide", quotient),
  "modulo(any, any)": operator("modulo", remainder),
  "sum(array)"(items: unknown[]) {
    return items.length > 0 ? items.reduce((a, b) => add.call(this, a, b)) : fail("sum() needs at least one item");
  },
  "round(number, number)": (value: number, places: number) =>
    Number.isInteger(places) && places >= 0 ? round(value, places) : fail("round() takes a whole number of places"),
};

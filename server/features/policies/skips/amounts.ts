// Numbers, quantities and durations that are written as strings. Only plain ones are read, which cannot fail or overflow.
import type { Shape } from "./shapes.ts";
import { matches, method, STRING_COST } from "./strings.ts";
import {
  as,
  bind,
  holds,
  just,
  only,
  term,
  termOf,
  textIn,
  typeOf,
  UNKNOWN,
  type Known,
  type Value,
} from "./values.ts";

function parsed(name: string, form: RegExp, shape: Shape) {
  return (known: Known): Value =>
    bind(as(known, "string"), (text) => {
      const [written, operand] = [textIn(text), termOf(text)];
      if (!operand || (written !== undefined && !form.test(written))) return UNKNOWN;
      const value = just(term(`${name}(${operand.text})`, operand.cost + STRING_COST, shape));
      return written === undefined ? only(holds(matches(text, form.source)), value) : value;
    });
}

export const integerOf = parsed("int", /^[0-9]{1,15}$/, "int");
export const quantityOf = parsed("quantity", /^[0-9]{1,6}([.][0-9]{1,3})?([mkMGT]|[KMGT]i)?$/, "quantity");
export const durationOf = parsed("duration", /^([0-9]{1,5}[hms]){1,3}$/, "duration");

/** -1, 0 or 1. */
export const compareQuantities = (a: Known, b: Known): Value =>
  typeOf(a) === "quantity" && typeOf(b) === "quantity" ? method("compareTo", a, [b], 1, "int") : UNKNOWN;

// Reads fields and items. In a chain, each step after an optional one is optional too.
import { fieldOf } from "../../support/json.ts";
import { fail } from "../errors.ts";
import { describeKey, isMap, lookUp } from "../values/maps.ts";
import { numberOf } from "../values/numbers.ts";
import { isFields, isList, mismatch, Opaque, Optional, typeOf, type Value } from "../values/value.ts";
import type { Step } from "./step.ts";

/** One step of a chain such as `a.b.?c.d`. */
export interface Selection {
  field: string;
  isOptional: boolean;
  at: number;
}

/** Reads a whole chain, and makes one optional at most. With `otherwise` it makes none, and is the chain's `orValue`. */
export function chainStep(start: Step, chain: readonly Selection[], otherwise?: Step): Step {
  return (frame) => {
    let value = start(frame);
    let isOptional = false;
    for (const selection of chain) {
      const { field, at } = selection;
      isOptional ||= selection.isOptional;
      const found = isOptional ? find(value, field, at) : read(value, field, at);
      if (found === undefined) return otherwise ? otherwise(frame) : Optional.NONE;
      value = found;
    }
    return isOptional && !otherwise ? new Optional(value) : value;
  };
}

export function read(container: Value, key: Value, at: number): Value {
  const found = find(container, key, at);
  if (container instanceof Optional) return new Optional(found);
  if (found !== undefined) return found;
  if (isList(container)) return fail(`index out of bounds: ${describeKey(key)}`, at);
  return fail(
    `no such key: ${describeKey(key)}${isMap(container) || container instanceof Opaque ? "" : `, in a value of type ${typeOf(container)}`}`,
    at,
  );
}

/** Undefined if there is none, as there is none in a value that holds nothing. */
export function find(container: Value, key: Value, at: number): Value | undefined {
  if (typeof key === "string" && isFields(container)) return fieldOf(container, key);
  if (typeof key === "object" && numberOf(key) === undefined)
    mismatch("a string, a number or a bool for a key", key, at);
  if (isMap(container)) return lookUp(container, key);
  if (isList(container)) {
    const index = Number(numberOf(key));
    return Number.isInteger(index) ? container[index] : mismatch("a whole number for a list's index", key, at);
  }
  if (container instanceof Optional) return container.value === undefined ? undefined : find(container.value, key, at);
  return container instanceof Opaque && typeof key === "string" ? container.field?.(key) : undefined;
}

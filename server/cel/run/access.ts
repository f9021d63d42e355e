// Reads fields and items. In a chain, each step after an optional one is optional too.
import { fail } from "../errors.ts";
import { describeKey, isMap, lookUp } from "../values/maps.ts";
import { numberOf } from "../values/numbers.ts";
import { isFields, isList, mismatch, Opaque, Optional, ownField, typeOf, type Value } from "../values/value.ts";

export function read(container: Value, key: Value, at: number): Value {
  const found = typeof key === "string" && isFields(container) ? ownField(container, key) : find(container, key, at);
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

import type { Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { entriesOf, isMap } from "../values/maps.ts";
import { numberOf } from "../values/numbers.ts";
import { Duration, Timestamp } from "../values/time.ts";
import { isList, type Meter, mismatch, Optional, Struct, type Value } from "../values/value.ts";

/** Go's zero time is the start of year 1. */
const ZERO_TIME = -62_135_596_800_000;

function isZero(value: Value, meter: Meter): boolean {
  if (isList(value) || value instanceof Uint8Array) return value.length === 0;
  if (value instanceof Struct) return isZero(value.fields, meter);
  if (value instanceof Duration) return value.nanos === 0n;
  if (value instanceof Timestamp) return value.milliseconds === ZERO_TIME;
  if (!isMap(value)) return !value ? !Number.isNaN(value) : Number(numberOf(value)) === 0;
  const { length } = entriesOf(value);
  meter.charge(length);
  return length === 0;
}

function unwrap(this: Evaluation, list: Value[]): Value[] {
  this.charge(list.length);
  const values = list.map((item) => (item instanceof Optional ? item.value : mismatch("an optional", item)));
  return values.filter((value) => value !== undefined);
}

export const optionals: Library = {
  name: "optionals",
  types: ["optional_type"],
  macros: ["optMap", "optFlatMap"],
  functions: {
    "optional.of(T) -> optional<T>": (value: Value) => new Optional(value),
    "optional.ofNonZeroValue(T) -> optional<T>"(value: Value) {
      return isZero(value, this) ? Optional.NONE : new Optional(value);
    },
    "optional.none() -> optional<T>": () => Optional.NONE,
    "optional.unwrap(list<optional<T>>) -> list<T>": unwrap,
    "<list<optional<T>>>.unwrapOpt() -> list<T>": unwrap,
    "<optional<T>>.hasValue() -> bool": ({ value }: Optional) => value !== undefined,
    "<optional<T>>.value() -> T": (optional: Optional) => optional.plain(),
    "<optional<T>>.or(optional<T>) -> optional<T>": (a: Optional, b: Optional) => (a.value === undefined ? b : a),
    "<optional<T>>.orValue(T) -> T": ({ value }: Optional, other: Value) => (value === undefined ? other : value),
    "<list<T>>.first() -> optional<T>": (list: Value[]) => new Optional(list[0]),
    "<list<T>>.last() -> optional<T>": (list: Value[]) => new Optional(list.at(-1)),
  },
};

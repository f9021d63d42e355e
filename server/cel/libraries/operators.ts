import { fail } from "../errors.ts";
import { forEachType, type Implementation } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { compare, equals, includes } from "../values/compare.ts";
import { type CelMap, lookUp } from "../values/maps.ts";
import { bigintOf, type Int, int, MIN_INT, Uint } from "../values/numbers.ts";
import type { Value } from "../values/value.ts";

/** In numbers while they are exact. Adding zero turns -0 into 0. */
const exact = (quick: (a: number, b: number) => number, big: (a: bigint, b: bigint) => bigint) => (a: Int, b: Int) => {
  const result = Number.isSafeInteger(a) && Number.isSafeInteger(b) ? quick(a as number, b as number) : NaN;
  return Number.isSafeInteger(result) ? result + 0 : int(big(bigintOf(a), bigintOf(b)));
};

const divide = (a: bigint, b: bigint) => (b === 0n ? fail("division by zero") : a / b);
const remainder = (a: bigint, b: bigint) =>
  b === 0n ? fail("modulus by zero") : a === MIN_INT && b === -1n ? fail("integer overflow") : a % b;

export const addInts = exact(
  (a, b) => a + b,
  (a, b) => a + b,
);

const NUMBERS = ["int", "uint", "double"];
export const ORDERED = [...NUMBERS, "string", "bool", "bytes", "timestamp", "duration"];
const ORDERED_PAIRS = ORDERED.flatMap((a) => (NUMBERS.includes(a) ? NUMBERS : [a]).map((b) => `${a}, ${b}`));

const order = (holds: (order: number) => boolean) =>
  function (this: Evaluation, a: Value, b: Value) {
    return holds(compare(a, b, this));
  };

export const operators: Record<string, Implementation> = {
  "!_(bool) -> bool": (a: boolean) => !a,
  "_==_(T, T) -> bool"(a: Value, b: Value) {
    return equals(a, b, this);
  },
  "_!=_(T, T) -> bool"(a: Value, b: Value) {
    return !equals(a, b, this);
  },
  "_in_(T, list<T>) -> bool"(item: Value, list: Value[]) {
    return includes(list, item, this);
  },
  "_in_(K, map<K, V>) -> bool": (key: Value, map: CelMap) => lookUp(map, key) !== undefined,
  ...forEachType(ORDERED_PAIRS, (pair) => ({
    [`_<_(${pair}) -> bool`]: order((sign) => sign < 0),
    [`_<=_(${pair}) -> bool`]: order((sign) => sign <= 0),
    [`_>_(${pair}) -> bool`]: order((sign) => sign > 0),
    [`_>=_(${pair}) -> bool`]: order((sign) => sign >= 0),
  })),

  "_+_(string, string) -> string": (a: string, b: string) => a + b,
  "_+_(list<T>, list<T>) -> list<T>": (a: Value[], b: Value[]) => (b.length === 0 ? a : a.concat(b)),
  "_+_(bytes, bytes) -> bytes": (a: Uint8Array, b: Uint8Array) => Buffer.concat([a, b]),

  "-_(int) -> int": (a: Int) => int(-bigintOf(a)),
  "_+_(int, int) -> int": addInts,
  "_-_(int, int) -> int": exact(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  "_*_(int, int) -> int": exact(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  "_/_(int, int) -> int": exact((a, b) => (a - (a % b)) / b, divide),
  "_%_(int, int) -> int": exact((a, b) => a % b, remainder),

  "_+_(uint, uint) -> uint": (a: Uint, b: Uint) => new Uint(a.value + b.value),
  "_-_(uint, uint) -> uint": (a: Uint, b: Uint) => new Uint(a.value - b.value),
  "_*_(uint, uint) -> uint": (a: Uint, b: Uint) => new Uint(a.value * b.value),
  "_/_(uint, uint) -> uint": (a: Uint, b: Uint) => new Uint(divide(a.value, b.value)),
  "_%_(uint, uint) -> uint": (a: Uint, b: Uint) => new Uint(remainder(a.value, b.value)),

  "-_(double) -> double": (a: number) => -a,
  "_+_(double, double) -> double": (a: number, b: number) => a + b,
  "_-_(double, double) -> double": (a: number, b: number) => a - b,
  "_*_(double, double) -> double": (a: number, b: number) => a * b,
  "_/_(double, double) -> double": (a: number, b: number) => a / b,
};

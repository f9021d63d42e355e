import { fail } from "../errors.ts";
import { forEachType, type Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { compare } from "../values/compare.ts";
import { bigintOf, type Int, int, numberOf, Uint } from "../values/numbers.ts";
import { isList, mismatch, type Value } from "../values/value.ts";

const extreme = (sign: number) =>
  function (this: Evaluation, ...args: Value[]) {
    const [first = null] = args;
    const numbers = args.length === 1 && isList(first) ? first : args;
    this.charge(numbers.length);
    if (numbers.length === 0) fail("the list must not be empty");
    for (const item of numbers) if (numberOf(item) === undefined) mismatch("a number", item);
    return numbers.reduce((best, item) => (compare(item, best, this) === sign ? item : best));
  };

const bitsOf = (value: Int | Uint) => (value instanceof Uint ? value.value : bigintOf(value));

/** On the 64 bits of an int or a uint, to give one of the same type. */
const bitwise =
  (operate: (a: bigint, b: bigint) => bigint) =>
  (a: Int | Uint, b: Int | Uint = 0) => {
    const bits = operate(BigInt.asUintN(64, bitsOf(a)), bitsOf(b));
    return a instanceof Uint ? new Uint(BigInt.asUintN(64, bits)) : int(BigInt.asIntN(64, bits));
  };

const shift = (by: bigint) => (by < 0n ? fail("cannot shift by a negative offset") : by > 64n ? 64n : by);

export const math: Library = {
  name: "math",
  functions: {
    "math.greatest(dyn, ...) -> dyn": extreme(1),
    "math.least(dyn, ...) -> dyn": extreme(-1),
    "math.ceil(double) -> double": Math.ceil,
    "math.floor(double) -> double": Math.floor,
    "math.trunc(double) -> double": Math.trunc,
    "math.round(double) -> double": (value: number) => Math.sign(value) * Math.round(Math.abs(value)),
    "math.isNaN(double) -> bool": Number.isNaN,
    "math.isFinite(double) -> bool": Number.isFinite,
    "math.isInf(double) -> bool": (value: number) => Math.abs(value) === Infinity,
    "math.abs(double) -> double": Math.abs,
    "math.abs(int) -> int": (value: Int) => (value < 0 ? int(-bigintOf(value)) : value),
    "math.abs(uint) -> uint": (value: Uint) => value,
    "math.sign(double) -> double": Math.sign,
    "math.sign(int) -> int": (value: Int) => Math.sign(Number(value)),
    "math.sign(uint) -> uint": ({ value }: Uint) => new Uint(value > 0n ? 1n : 0n),
    "math.sqrt(double) -> double": Math.sqrt,
    ...forEachType(["int", "uint"], (type) => ({
      [`math.sqrt(${type}) -> double`]: (value: Int | Uint) => Math.sqrt(Number(bitsOf(value))),
      [`math.bitAnd(${type}, ${type}) -> ${type}`]: bitwise((a, b) => a & b),
      [`math.bitOr(${type}, ${type}) -> ${type}`]: bitwise((a, b) => a | b),
      [`math.bitXor(${type}, ${type}) -> ${type}`]: bitwise((a, b) => a ^ b),
      [`math.bitNot(${type}) -> ${type}`]: bitwise((a) => ~a),
      [`math.bitShiftLeft(${type}, int) -> ${type}`]: bitwise((a, by) => a << shift(by)),
      [`math.bitShiftRight(${type}, int) -> ${type}`]: bitwise((a, by) => a >> shift(by)),
    })),
  },
};

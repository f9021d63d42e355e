import { fail } from "../errors.ts";
import { forEachType, type Library } from "../library.ts";
import type { Evaluation } from "../run/evaluation.ts";
import { compare, equals, includes, orderOf, sortedBy } from "../values/compare.ts";
import { double, type Int, numberOf, Uint } from "../values/numbers.ts";
import { Duration } from "../values/time.ts";
import { isList, type Meter, mismatch, typeOf, type Value } from "../values/value.ts";
import { addInts, ORDERED } from "./operators.ts";

const sum = <T extends Value>(zero: T, add: (a: T, b: T) => T) =>
  function (this: Evaluation, list: T[]) {
    this.charge(list.length);
    return list.reduce(
      (total, item) => (typeOf(item) === typeOf(zero) ? add(total, item) : mismatch(typeOf(zero), item)),
      zero,
    );
  };

/** Kubernetes asks only that an item's type has an order, and passes over one that is of another type, or NaN. */
function looseOrder(item: Value, other: Value, meter: Meter): number {
  if (numberOf(item) === undefined) compare(item, item, meter);
  return orderOf(item, other, meter);
}

const extreme = (name: string, sign: number) =>
  function (this: Evaluation, list: Value[]) {
    this.charge(list.length);
    if (list.length === 0) fail(`an empty list has no ${name}`);
    return list.reduce((best, item) => (looseOrder(item, best, this) === sign ? item : best));
  };

function isSorted(this: Evaluation, list: Value[]): boolean {
  this.charge(list.length);
  return list.every((item, index) => index === 0 || looseOrder(item, list[index - 1] as Value, this) !== -1);
}

function sort(this: Evaluation, list: Value[]): Value[] {
  return sortedBy(
    list.map((item) => [item, item]),
    this,
  );
}

function flatten(this: Evaluation, list: readonly Value[], depth: Int = 1): readonly Value[] {
  if (depth < 0) fail("the depth must not be negative");
  this.charge(list.length);
  return depth === 0
    ? list
    : list.flatMap((item) => (isList(item) ? flatten.call(this, item, Number(depth) - 1) : [item]));
}

export const lists: Library = {
  name: "lists",
  functions: {
    ...forEachType(ORDERED, (type) => ({
      [`<list<${type}>>.isSorted() -> bool`]: isSorted,
      [`<list<${type}>>.min() -> ${type}`]: extreme("min", -1),
      [`<list<${type}>>.max() -> ${type}`]: extreme("max", 1),
    })),
    "<list<int>>.sum() -> int": sum<Int>(0, addInts),
    "<list<uint>>.sum() -> uint": sum(new Uint(0n), (a, b) => new Uint(a.value + b.value)),
    "<list<double>>.sum() -> double": sum(double(0), (a, b) => double(Number(numberOf(a)) + Number(numberOf(b)))),
    "<list<duration>>.sum() -> duration": sum(new Duration(0n), (a, b) => new Duration(a.nanos + b.nanos)),
    "<list<T>>.indexOf(T) -> int"(list: Value[], value: Value) {
      this.charge(list.length / 2);
      return list.findIndex((item) => equals(item, value, this));
    },
    "<list<T>>.lastIndexOf(T) -> int"(list: Value[], value: Value) {
      this.charge(list.length / 2);
      return list.findLastIndex((item) => equals(item, value, this));
    },
  },
};

/** New in Kubernetes 1.34, whose API server evaluates them but takes no new expression that uses them. */
export const listExtensions: Library = {
  name: "list-extensions",
  macros: ["sortBy"],
  functions: {
    ...forEachType(ORDERED, (type) => ({ [`<list<${type}>>.sort() -> list<${type}>`]: sort })),
    "<list<T>>.slice(int, int) -> list<T>": (list: Value[], start: Int, end: Int) =>
      start < 0 || start > end || end > list.length
        ? fail(`cannot slice from ${start} to ${end} in a list of ${list.length}`)
        : list.slice(Number(start), Number(end)),
    "<list<T>>.reverse() -> list<T>": (list: Value[]) => list.toReversed(),
    "<list>.flatten() -> list": flatten,
    "<list>.flatten(int) -> list": flatten,
    "<list<T>>.distinct() -> list<T>"(list: Value[]) {
      const kept: Value[] = [];
      for (const item of list) if (!includes(kept, item, this)) kept.push(item);
      return kept;
    },
    "lists.range(int) -> list<int>"(count: Int) {
      this.charge(Number(count));
      return Array.from({ length: Number(count) }, (_, index) => index);
    },
  },
};

function containsAll(this: Evaluation, list: Value[], items: Value[]): boolean {
  return items.every((item) => includes(list, item, this));
}

export const sets: Library = {
  name: "sets",
  functions: {
    "sets.contains(list<T>, list<T>) -> bool": containsAll,
    "sets.equivalent(list<T>, list<T>) -> bool"(a: Value[], b: Value[]) {
      return containsAll.call(this, a, b) && containsAll.call(this, b, a);
    },
    "sets.intersects(list<T>, list<T>) -> bool"(a: Value[], b: Value[]) {
      return a.some((item) => includes(b, item, this));
    },
  },
};

// The functions that a skip can use: each is in Kubernetes 1.30, and is called only where it cannot fail.
import { durationOf, integerOf, quantityOf, compareQuantities } from "../amounts.ts";
import { equals, isAmong, isOrdered, type Order } from "../compare.ts";
import { hasValue, lookUp } from "../fields.ts";
import { count, exists, flatMap, forAll, sizeOf } from "../lists.ts";
import { compareText, joinedText, matches, method, operated, short, STRING_COST, textOf } from "../strings.ts";
import { and, as, bind, both, constant, holds, isKnown, just, NONE, not, only, present, scalar } from "../values.ts";
import { lacking, textIn, UNKNOWN, type Known, type Value } from "../values.ts";

type Implementation = (...operands: Known[]) => Value;

const ordered = (order: Order) => (a: Known, b: Known) => isOrdered(a, order, b);

const changed = (name: string) => (a: Known) => bind(short(a), (text) => method(name, text, [], STRING_COST, "string"));

const comparedAs = (order: Order) => (a: Known, b: Known) =>
  bind(compareQuantities(a, b), (sign) => isOrdered(sign, order, scalar(0)));

const withLists = (test: (a: Known, b: Known) => Value) => (a: Known, b: Known) =>
  both(as(a, "list"), as(b, "list"), test);

/** By name and number of operands, of which a method's target is the first. */
const FUNCTIONS: Record<string, Implementation> = {
  "_==_/2": equals,
  "_!=_/2": (a, b) => not(equals(a, b)),
  "_<_/2": ordered("<"),
  "_<=_/2": ordered("<="),
  "_>_/2": ordered(">"),
  "_>=_/2": ordered(">="),
  "_in_/2": (item, container) => [
    ...bind(as(container, "list"), (list) => isAmong(item, list)),
    ...hasValue(lookUp(container, item)),
  ],
  "_+_/2": (a, b) => [...joinedText(a, b), ...calculated(a, "+", b)],
  "_-_/2": (a, b) => calculated(a, "-", b),
  "_*_/2": (a, b) => calculated(a, "*", b),
  "size/1": size,
  "dyn/1": just,
  "hasValue/1": (a) => hasValue(just(a)),
  "value/1": (a) => (a.kind === "optional" && a.value ? just(a.value) : UNKNOWN),
  "optional.of/1": present,
  "optional.none/0": () => NONE,
  "startsWith/2": (a, b) => compareText("startsWith", a, b),
  "endsWith/2": (a, b) => compareText("endsWith", a, b),
  "contains/2": (a, b) => compareText("contains", a, b),
  "matches/2": (a, b) => (textIn(b) === undefined ? UNKNOWN : matches(a, textIn(b) ?? "")),
  "lowerAscii/1": changed("lowerAscii"),
  "upperAscii/1": changed("upperAscii"),
  "trim/1": changed("trim"),
  "split/2": (a, b) => both(short(a), short(b), (text, by) => method("split", text, [by], 2 * STRING_COST, ["string"])),
  "string/1": (a) => bind(as(a, "string", "int"), textOf),
  "int/1": (a) => [...as(a, "int"), ...integerOf(a)],
  "duration/1": durationOf,
  "quantity/1": quantityOf,
  "compareTo/2": compareQuantities,
  "isLessThan/2": comparedAs("<"),
  "isGreaterThan/2": comparedAs(">"),
  "flatten/1": (a) => bind(as(a, "list"), (list) => flatMap(list, just)),
  "sets.contains/2": withLists((whole, part) => forAll(part, (item) => isAmong(item, whole))),
  "sets.intersects/2": withLists((a, b) => exists(a, (item) => isAmong(item, b))),
};

export const called = (name: string, operands: Known[]): Value =>
  FUNCTIONS[`${name}/${operands.length}`]?.(...operands) ?? lacking(`${name}()`);

function size(known: Known): Value {
  const text = textIn(known);
  if (text !== undefined) return constant(Array.from(text).length);
  if (known.kind !== "term") return count(known);
  return only(isKnown(as(known, "list", "map", "string")), sizeOf(known));
}

/** Arithmetic on two integers of at most this size cannot overflow 64 bits. */
const LARGEST = 2 ** 31 - 1;

function calculated(a: Known, operator: string, b: Known): Value {
  const small = (known: Known) =>
    bind(as(known, "int"), (number) =>
      only(
        holds(and(isOrdered(number, "<=", scalar(LARGEST)), isOrdered(number, ">=", scalar(-LARGEST)))),
        just(number),
      ),
    );
  return both(small(a), small(b), (first, second) => operated(first, operator, second, 1, "int"));
}

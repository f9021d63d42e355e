// Lists. What a policy maps, filters, flattens or joins is never built: its tests move into loops over the object's own.
import { all, any, atom, interned, loop, NEVER, type Formula, type Loop } from "../../../cel/formulas/formula.ts";
import { print } from "../../../cel/formulas/print.ts";
import { simplified } from "../../../cel/formulas/simplify.ts";
import { memoized } from "../../../support/collections.ts";
import { itemShape } from "./shapes.ts";
import { as, bind, constant, fails, holds, isKnown, just, meets, only, scalar, term, termOf } from "./values.ts";
import { truth, typeOf, UNKNOWN, type Known, type Term, type Value } from "./values.ts";

type Test = (item: Known) => Formula;

export const EMPTY = constant([]);

export const listOf = (...items: Value[]) => only(all(...items.map(isKnown)), just({ kind: "list", items }));

/** Loops are named by their depth, so that different policies' loops over one list can be joined. */
let depth = 0;

function inLoop<T>(over: Term, visit: (item: Term) => T): [variable: string, result: T] {
  const variable = `_${depth++}`;
  try {
    return [variable, visit(term(variable, 1, typeOf(over) === "map" ? "string" : itemShape(over.shape)))];
  } finally {
    depth--;
  }
}

/** Over a list's items, or a map's keys. */
function walk(kind: Loop["kind"], list: Known, test: Test): Formula {
  const join = kind === "every" ? all : any;
  if (list.kind === "list") return join(...list.items.map((item) => meets(item, test)));
  if (list.kind === "record") return list.keys ? join(...list.keys.map((key) => meets(constant(key), test))) : NEVER;
  if (list.kind === "joined") {
    return walk(kind, list.source, (item) => meets(list.each(item), (part) => walk(kind, part, test)));
  }
  if (list.kind !== "term") return NEVER;
  const { text, cost, field } = list;
  const isList = typeOf(list) === "list";
  const optional =
    isList && field
      ? { presence: interned(field.presence), text: interned(`${field.optional}.orValue([])`) }
      : undefined;
  const range = { text: interned(text), cost, isList, optional };
  return all(isKnown(as(list, "list", "map")), loop(kind, range, ...inLoop(list, test)));
}

export const every = (list: Known, test: Test) => walk("every", list, test);
export const some = (list: Known, test: Test) => walk("some", list, test);

// As in CEL, one item that decides the result outweighs another for which the test is unknown.
export const forAll = (list: Known, test: (item: Known) => Value) =>
  truth(
    every(list, (item) => holds(test(item))),
    some(list, (item) => fails(test(item))),
  );

export const exists = (list: Known, test: (item: Known) => Value) =>
  truth(
    some(list, (item) => holds(test(item))),
    every(list, (item) => fails(test(item))),
  );

/** The lists that `partFor` gives for each item, end to end. */
export function flatMap(source: Known, partFor: (item: Known) => Value): Value {
  const each = onceForEachTerm((item) => bind(partFor(item), (part) => as(part, "list")));
  return only(
    every(source, (item) => isKnown(each(item))),
    just({ kind: "joined", source, each }),
  );
}

/** Memoizes by the item's CEL, since every test of a list walks it again with the same loop variables. */
function onceForEachTerm(compute: (item: Known) => Value): (item: Known) => Value {
  const byShape = memoized<Map<string, Value>, Term["shape"]>(() => new Map());
  return (item) => {
    if (item.kind !== "term") return compute(item);
    const known = byShape(item.shape);
    if (!known.has(item.text)) known.set(item.text, compute(item));
    return known.get(item.text) ?? UNKNOWN;
  };
}

export const concatenated = (...lists: Value[]) => flatMap({ kind: "list", items: lists }, just);

/** A count is written as CEL at once, before the entry chooses its loops' bounds, so its own bound is fixed. */
const MOST_COUNTED = 32;
const COST_OF_A_COUNT = 20;

/** The number of items in a list, or of keys in a map. */
export function count(list: Known): Value {
  if (list.kind === "term") return only(isKnown(as(list, "list", "map")), sizeOf(list));
  return sumOver(list, () => constant(1));
}

export const sizeOf = ({ text, cost }: Term) => just(term(`size(${text})`, cost + 1, "int"));

function sumOver(list: Known, numberFor: (item: Known) => Value): Value {
  if (list.kind === "joined")
    return sumOver(list.source, (item) => bind(list.each(item), (part) => sumOver(part, numberFor)));
  if (list.kind === "record")
    return list.keys ? bind(constant(list.keys), (keys) => sumOver(keys, numberFor)) : UNKNOWN;
  if (list.kind === "list") {
    const numbers = list.items.map((item) => bind(item, numberFor));
    const [first, second] = numbers;
    if (!second) return first ?? constant(0);
    const terms = numbers.map(asOneTerm);
    const cost = terms.reduce((sum, one) => sum + one.cost + 1, 0);
    return only(
      all(...numbers.map(isKnown)),
      just(term(`(${terms.map(({ text }) => text).join(" + ")})`, cost, "int")),
    );
  }
  if (list.kind !== "term") return UNKNOWN;
  const [variable, each] = inLoop(list, (item) => asOneTerm(numberFor(item)));
  const isCountable = all(
    atom(`size(${list.text}) <= ${MOST_COUNTED}`, list.cost + 2),
    every(list, (item) => isKnown(numberFor(item))),
  );
  const cost = list.cost + (MOST_COUNTED + 1) * (COST_OF_A_COUNT + each.cost);
  return only(
    all(isKnown(as(list, "list", "map")), isCountable),
    just(term(`${list.text}.map(${variable}, ${each.text}).sum()`, cost, "int")),
  );
}

/** CEL for a number that is known. */
function asOneTerm(number: Value): Term {
  const zero = termOf(scalar(0)) as Term;
  return number.reduceRight((otherwise, { when, is }) => {
    const [test, value] = [print(simplified(when), [MOST_COUNTED]), termOf(is) ?? zero];
    if (test.text === "true" || value.text === otherwise.text) return value;
    return term(`(${test.text} ? ${value.text} : ${otherwise.text})`, test.cost + value.cost + otherwise.cost, "int");
  }, zero);
}

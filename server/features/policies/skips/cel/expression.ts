// What a policy's CEL expression comes to. A part that needs more than the request is unknown.
import { all } from "../../../../cel/formulas/formula.ts";
import type { Item, Node, NodeOf } from "../../../../cel/syntax/tree.ts";
import { literalText } from "../../../../cel/syntax/tree.ts";
import { memoized } from "../../../../support/collections.ts";
import { equals } from "../compare.ts";
import { at, firstOf, hasValue, itemAt, lookUp, orElse } from "../fields.ts";
import { concatenated, count, EMPTY, exists, flatMap, forAll, listOf } from "../lists.ts";
import { and, bind, both, choose, constant, isKnown, just, NONE, not, only, or, present, record } from "../values.ts";
import { lacking, scalar, UNKNOWN, type Known, type Value } from "../values.ts";
import { called } from "./functions.ts";

/** The value of each name. */
export type Scope = (name: string) => Value;

/** Gives the value of an expression that may read these names, and the policy's own `variables`. */
export function evaluator(names: Record<string, Value>, variables: ReadonlyMap<string, Node> = new Map()) {
  const field = memoized((name: string): Value => {
    const variable = variables.get(name);
    return variable ? bind(evaluate(variable), present) : UNKNOWN;
  });
  const scope = new Map(Object.entries({ ...names, variables: just({ kind: "record", field }) }));
  const evaluate = (tree: Node): Value => valueOf(tree, (name) => scope.get(name) ?? lacking(name));
  return evaluate;
}

export function valueOf(node: Node, scope: Scope): Value {
  const of = (child: Node) => valueOf(child, scope);
  switch (node.kind) {
    case "literal":
      return typeof node.value === "object" && node.value !== null ? UNKNOWN : constant(node.value);
    case "name":
      return scope(node.name);
    case "select":
      return both(of(node.operand), constant(node.field), (container, key) => read(container, key, node.isOptional));
    case "index":
      return both(of(node.operand), of(node.index), (container, key) => read(container, key, node.isOptional));
    case "has":
      return hasValue(at(of(node.operand), node.field));
    case "logic":
      return (node.operator === "&&" ? and : or)(...node.terms.map(of));
    case "conditional":
      return choose(
        of(node.condition),
        () => branchOf(node.ifTrue, scope),
        () => branchOf(node.ifFalse, scope),
      );
    case "list":
      return node.items.some(isOptional) ? UNKNOWN : listOf(...node.items.map(({ value }) => of(value)));
    case "map":
      return mapOf(node, scope);
    case "call":
      return callOf(node, scope);
    case "macro":
      return bind(of(node.range), (range) => macroOf(node, range, scope));
    case "struct":
      return UNKNOWN;
  }
}

/** As a whole branch, `has` of an optional's field gives an optional, and not a bool. */
function branchOf(node: Node, scope: Scope): Value {
  if (node.kind !== "has") return valueOf(node, scope);
  return bind(valueOf(node.operand, scope), (known) =>
    known.kind === "optional" ? UNKNOWN : hasValue(at(just(known), node.field)),
  );
}

const isOptional = (item: Item) => item.isOptional;

/** In a chain, each step after an optional one is optional too. */
function read(container: Known, key: Known, isOptionalStep: boolean): Value {
  if (container.kind === "optional") return container.value ? read(container.value, key, true) : NONE;
  const index = key.kind === "constant" && typeof key.value === "number" ? key.value : -1;
  const found = index >= 0 ? itemAt(container, index) : lookUp(container, key);
  return isOptionalStep ? found : orElse(found);
}

function mapOf({ entries }: NodeOf<"map">, scope: Scope): Value {
  const fields = new Map<string, Value>();
  for (const { key, value } of entries) {
    const name = literalText(key);
    if (name !== undefined) fields.set(name, valueOf(value, scope));
  }
  if (fields.size < entries.length || entries.some(isOptional)) return UNKNOWN;
  return only(
    all(...[...fields.values()].map(isKnown)),
    record(fields, (value) => value),
  );
}

function callOf({ name, target, args }: NodeOf<"call">, scope: Scope): Value {
  const library = target?.kind === "name" && ["sets", "optional"].includes(target.name) ? target.name : undefined;
  const operands = (target && !library ? [target, ...args] : args).map((operand) => valueOf(operand, scope));
  const [first = UNKNOWN, second = UNKNOWN] = operands;
  if (name === "!_") return not(first);
  if (name === "orValue") return orElse(first, second);
  if (name === "or") return firstOf(first, second);
  // Lists are joined with their cases as they are, which would otherwise multiply.
  const joined = name === "_+_" ? concatenated(first, second) : UNKNOWN;

  const apply = (known: Known[], [next, ...rest]: Value[]): Value =>
    next ? bind(next, (one) => apply([...known, one], rest)) : called(library ? `${library}.${name}` : name, known);
  return [...joined, ...apply([], operands)];
}

function macroOf({ name, variables, filter, body }: NodeOf<"macro">, range: Known, scope: Scope): Value {
  const [variable, second] = variables;
  const given = (node: Node) => (item: Known) =>
    valueOf(node, (read) => (read === variable ? just(item) : scope(read)));
  const kept = (test: Node | undefined, result: (item: Known) => Value) =>
    flatMap(range, (item) =>
      choose(
        test ? given(test)(item) : constant(true),
        () => listOf(result(item)),
        () => EMPTY,
      ),
    );
  if (second !== undefined) return UNKNOWN;
  switch (name) {
    case "all":
      return forAll(range, given(body));
    case "exists":
      return exists(range, given(body));
    case "existsOne":
      return bind(bind(kept(body, just), count), (number) => equals(number, scalar(1)));
    case "filter":
      return kept(body, just);
    case "map":
      return kept(filter, given(body));
    case "cel.bind":
      return given(body)(range);
    case "optMap":
      return range.kind !== "optional" ? UNKNOWN : range.value ? bind(given(body)(range.value), present) : NONE;
    default:
      return UNKNOWN;
  }
}

// What a query comes to. It follows `classic/jmespath/compiler.ts`, and a key that is missing is an empty optional.
import { compileQuery, type Node } from "../../classic/jmespath/query.ts";
import { equals, isAmong, isEmpty, isOrdered } from "../compare.ts";
import { at, itemAt, lookUp, orElse } from "../fields.ts";
import { count, EMPTY, flatMap, listOf, sizeOf } from "../lists.ts";
import { compareText, fitsGlob, matches, method, STRING_COST } from "../strings.ts";
import { as, bind, both, choose, constant, holds, just, not, only, scalar, tested, textIn, typeOf } from "../values.ts";
import { lacking, UNKNOWN, type Known, type Value } from "../values.ts";
import { byType, fixedIn, NULL } from "./json.ts";

export const search = (query: string, data: Known) => valueOf(compileQuery(query).ast, data);

const ORDERS = { LT: "<", LTE: "<=", GT: ">", GTE: ">=" } as const;

function valueOf(node: Node, data: Known): Value {
  const operand = (child: Node) => orNull(child, data);
  switch (node.type) {
    case "Identity":
    case "Current":
      return just(data);
    case "Literal":
      return constant(node.value);
    case "Field":
      return ifType("map", data, (map) => bind(at(just(map), node.name), (found) => orElse(just(found), just(found))));
    case "Index":
      return node.value < 0 ? UNKNOWN : ifType("list", data, (list) => orElse(itemAt(list, node.value), NULL));
    case "Subexpression":
    case "IndexExpression":
      return bind(valueOf(node.left, data), (left) =>
        left.kind === "optional" ? just(left) : valueOf(node.right, left),
      );
    case "Pipe":
      return bind(operand(node.left), (left) => orNull(node.right, left));
    case "Projection":
      return project(operand(node.left), (item) => orNull(node.right, item));
    case "FilterProjection":
      return project(operand(node.left), (item) =>
        choose(
          bind(orNull(node.condition, item), isTruthy),
          () => orNull(node.right, item),
          () => NULL,
        ),
      );
    case "Flatten":
      return bind(operand(node.child), (child) => ifType("list", child, (list) => flatMap(list, asList)));
    case "MultiSelectList":
      return choose(
        equals(data, scalar(null)),
        () => NULL,
        () => listOf(...node.children.map(operand)),
      );
    case "OrExpression":
      return firstUnless(false, operand(node.left), operand(node.right));
    case "AndExpression":
      return firstUnless(true, operand(node.left), valueOf(node.right, data));
    case "NotExpression":
      return not(bind(operand(node.child), isTruthy));
    case "Comparator":
      return both(operand(node.left), operand(node.right), (a, b) => {
        if (node.name === "EQ" || node.name === "NE") return node.name === "EQ" ? equals(a, b) : not(equals(a, b));
        return isOrdered(a, ORDERS[node.name], b);
      });
    case "Function": {
      const [first = UNKNOWN, second = NULL] = node.children.map(operand);
      const call = FUNCTIONS[`${node.name}/${node.children.length}`];
      return call ? both(first, second, call) : lacking(`${node.name}()`);
    }
    default:
      return UNKNOWN;
  }
}

const orNull = (node: Node, data: Known) => orElse(valueOf(node, data), NULL);

/** A value of another type gives null. */
const ifType = (type: "list" | "map", known: Known, read: (known: Known) => Value) =>
  (typeOf(known) ?? type) === type ? bind(as(known, type), read) : NULL;

/** The list itself, or else a list of the one value. */
export function asList(known: Known): Value {
  const isList =
    known.kind === "term" && !known.shape
      ? tested(`type(${known.text}) == list`, known.cost + 3)
      : constant(typeOf(known) === "list");
  return choose(
    isList,
    () => as(known, "list"),
    () => listOf(just(known)),
  );
}

/** It leaves out the nulls. */
function project(source: Value, result: (item: Known) => Value): Value {
  const kept = (known: Known) =>
    choose(
      equals(known, scalar(null)),
      () => EMPTY,
      () => listOf(just(known)),
    );
  return bind(source, (known) => ifType("list", known, (list) => flatMap(list, (item) => bind(result(item), kept))));
}

function isTruthy(known: Known): Value {
  return bind(byType(known, "list", "map"), (value) => {
    if (typeOf(value) === "int") return constant(true);
    if (value.kind === "constant") return constant(Boolean(value.value));
    return not(typeOf(value) === "string" ? equals(value, scalar("")) : isEmpty(value));
  });
}

/** `||` and `&&`. */
function firstUnless(truthiness: boolean, first: Value, second: Value): Value {
  const fallback = JSON.stringify(fixedIn(second)?.json);
  return bind(
    bind(first, (known) => byType(known, "list", "map")),
    (known) => {
      const isItsOwnFallback = fallback === { list: "[]", map: "{}", string: '""' }[typeOf(known) as string];
      if (!truthiness && fallback && isItsOwnFallback) return just(known);
      return choose(
        isTruthy(known),
        () => (truthiness ? second : just(known)),
        () => (truthiness ? just(known) : second),
      );
    },
  );
}

/** Go changes the case of all of Unicode, and CEL only that of ASCII. */
const inCase = (name: string) => (known: Known) =>
  bind(as(known, "string"), (text) =>
    only(holds(matches(text, "^[ -~]*$")), method(name, text, [], STRING_COST, "string")),
  );

const withText = (test: (known: Known, text: string) => Value) => (text: Known, known: Known) =>
  textIn(text) === undefined ? UNKNOWN : test(known, textIn(text) ?? "");

/** The order of a list that is walked is never read, so `keys` and `values` need not sort. */
const FUNCTIONS: Record<string, (a: Known, b: Known) => Value> = {
  "length/1": (a) =>
    bind(as(a, "list", "map", "string"), (known) => (known.kind === "term" ? sizeOf(known) : count(known))),
  "keys/1": (a) => bind(as(a, "map"), (map) => flatMap(map, (key) => listOf(just(key)))),
  "values/1": (a) => bind(as(a, "map"), (map) => flatMap(map, (key) => listOf(orElse(lookUp(map, key))))),
  "to_array/1": asList,
  "to_string/1": (a) => as(a, "string"),
  "to_upper/1": inCase("upperAscii"),
  "to_lower/1": inCase("lowerAscii"),
  "contains/2": (a, b) => [...bind(as(a, "list"), (list) => isAmong(b, list)), ...compareText("contains", a, b)],
  "starts_with/2": (a, b) => compareText("startsWith", a, b),
  "ends_with/2": (a, b) => compareText("endsWith", a, b),
  "regex_match/2": withText(matches),
  "pattern_match/2": withText(fitsGlob),
};

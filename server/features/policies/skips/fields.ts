// Reading fields and items.
import { atom, negated } from "../../../cel/formulas/formula.ts";
import { fieldShape, itemShape } from "./shapes.ts";
import { short, STRING_COST } from "./strings.ts";
import { as, bind, constant, just, NONE, only, present, term, termOf, textIn, UNKNOWN } from "./values.ts";
import type { Known, Term, Value } from "./values.ts";

const NAME = /^(?!(in|true|false|null)$)[A-Za-z]\w*$/;

/** An optional: the map's value at that key. */
export function lookUp(container: Known, key: Known): Value {
  const name = textIn(key);
  return bind(as(container, "map"), (map) => {
    if (map.kind === "record") return name === undefined ? UNKNOWN : map.field(name);
    return map.kind === "term" ? bind(short(key), (checked) => fieldOf(map, checked)) : UNKNOWN;
  });
}

function fieldOf(map: Term, key: Known): Value {
  const [name, written] = [textIn(key), termOf(key)];
  if (!written) return UNKNOWN;
  const [presence, text, optional] =
    name !== undefined && NAME.test(name)
      ? [`has(${map.text}.${name})`, `${map.text}.${name}`, `${map.text}.?${name}`]
      : [`${written.text} in ${map.text}`, `${map.text}[${written.text}]`, `${map.text}[?${written.text}]`];
  const cost = map.cost + written.cost + (name === undefined ? STRING_COST : 1);
  // A computed key may name any field, so only a map whose fields are all alike says what it gives.
  const shape = fieldShape(map.shape, name);
  return optionalWhen(atom(presence, cost + 1), term(text, cost, shape, { presence, optional }));
}

const optionalWhen = (isThere: ReturnType<typeof atom>, value: Known) => [
  ...only(negated(isThere), NONE),
  ...only(isThere, present(value)),
];

/** An optional: the list's item at that index, which is not negative. */
export function itemAt(container: Known, index: number): Value {
  return bind(as(container, "list"), (list) => {
    if (list.kind === "list") return index < list.items.length ? bind(list.items[index] ?? UNKNOWN, present) : NONE;
    if (list.kind !== "term") return UNKNOWN;
    const item = term(`${list.text}[${index}]`, list.cost + 1, itemShape(list.shape));
    return optionalWhen(atom(`size(${list.text}) > ${index}`, list.cost + 2), item);
  });
}

/** What is in an optional, or else `otherwise`. */
export function orElse(optional: Value, otherwise: Value = UNKNOWN): Value {
  return bind(optional, (known) => {
    if (known.kind !== "optional") return just(known);
    return known.value ? just(known.value) : otherwise;
  });
}

/** Of two optionals, the first that has a value. */
export const firstOf = (first: Value, second: Value) =>
  bind(first, (known) => (known.kind === "optional" && !known.value ? second : just(known)));

/** An optional: what is at the end of the path. The value may be an optional too. */
export function at(value: Value, ...path: string[]): Value {
  const step = (from: Value, name: string) =>
    bind(from, (known) => {
      const container = known.kind === "optional" ? known.value : known;
      return container ? bind(constant(name), (key) => lookUp(container, key)) : NONE;
    });
  return path.reduce(step, value);
}

export const hasValue = (optional: Value) =>
  bind(optional, (known) => (known.kind === "optional" ? constant(known.value !== undefined) : UNKNOWN));

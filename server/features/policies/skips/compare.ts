// Equality and order, as CEL has them.
import { ALWAYS, atom, NEVER } from "../../../cel/formulas/formula.ts";
import { every, exists, some } from "./lists.ts";
import { costOfText, LONGEST, STRING_COST } from "./strings.ts";
import { as, bind, both, constant, not, only, termOf, tested, textIn, truth, typeOf, UNKNOWN } from "./values.ts";
import type { Known, Term, Value } from "./values.ts";

const isCollection = (known: Known) => typeOf(known) === "list" || typeOf(known) === "map";

const isEmptyLiteral = (known: Known) =>
  known.kind === "list" ? known.items.length === 0 : known.kind === "record" && known.keys?.length === 0;

export const isEmpty = (collection: Known) =>
  truth(
    every(collection, () => NEVER),
    some(collection, () => ALWAYS),
  );

export function equals(a: Known, b: Known): Value {
  const types = [typeOf(a), typeOf(b)];
  if (types.some((type) => type === "optional" || type === "quantity" || type === "duration")) return UNKNOWN;
  if (a.kind === "constant" && b.kind === "constant") return constant(a.value === b.value);
  if (types[0] && types[1] && types[0] !== types[1]) return constant(false);
  if (a.kind === "constant" || (isEmptyLiteral(a) && !isEmptyLiteral(b))) return equals(b, a);
  if (isEmptyLiteral(b)) return bind(as(a, b.kind === "list" ? "list" : "map"), isEmpty);

  const other = termOf(b);
  if (a.kind !== "term" || !other) return UNKNOWN;
  if (b.kind === "constant") {
    if (a.shape === "bool") return b.value ? tested(a.text, a.cost) : not(tested(a.text, a.cost));
    return tested(`${a.text} == ${other.text}`, a.cost + costOfText(other.text));
  }
  return only(isCheapToCompare(a), tested(`${a.text} == ${other.text}`, a.cost + other.cost + STRING_COST));
}

/** The API server charges for the smaller of the two. */
function isCheapToCompare(one: Term) {
  const { text, cost, shape } = one;
  const isSmall = `size(${text}) <= ${LONGEST}`;
  if (shape) return shape === "string" || isCollection(one) ? atom(isSmall, cost + 2) : ALWAYS;
  const hasNoSize = ["string", "list", "map"].map((type) => `type(${text}) != ${type}`).join(" && ");
  return atom(`(${hasNoSize} || ${isSmall})`, 4 * (cost + 3));
}

/** The strings in a list, if it is all constant strings. */
export function textsIn(list: Known): string[] | undefined {
  if (list.kind !== "list") return undefined;
  const texts = list.items.map(([first]) => (first?.when === ALWAYS ? textIn(first.is) : undefined));
  return texts.every((text) => text !== undefined) ? texts : undefined;
}

export function isAmong(item: Known, list: Known): Value {
  const texts = textsIn(list) ?? [];
  if (item.kind !== "term" || texts.length < 2 || (typeOf(item) ?? "string") !== "string") {
    return exists(list, (other) => equals(other, item));
  }
  return tested(`${item.text} in ${JSON.stringify(texts)}`, item.cost + 10 + texts.length);
}

export const isOneOf = (value: Value, texts: readonly string[]) => both(value, constant(texts), isAmong);

export type Order = "<" | "<=" | ">" | ">=";

/** Of integers and durations. */
export function isOrdered(a: Known, order: Order, b: Known): Value {
  const areDurations = typeOf(a) === "duration" && typeOf(b) === "duration";
  const compare = (first: Known, second: Known) => {
    if (first.kind === "constant" && second.kind === "constant") {
      const difference = Number(first.value) - Number(second.value);
      return constant(difference === 0 ? order.endsWith("=") : difference < 0 === order.startsWith("<"));
    }
    const [left, right] = [termOf(first), termOf(second)];
    return left && right ? tested(`${left.text} ${order} ${right.text}`, left.cost + right.cost + 1) : UNKNOWN;
  };
  return areDurations ? compare(a, b) : both(as(a, "int"), as(b, "int"), compare);
}

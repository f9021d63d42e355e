// Tests of strings. The API server charges by their length, so each is measured first.
import { atom } from "../../../cel/formulas/formula.ts";
import type { Shape } from "./shapes.ts";
import { as, bind, both, constant, just, only, term, termOf, tested, textIn, UNKNOWN } from "./values.ts";
import type { Known, Value } from "./values.ts";

/** Enough for a name, a label's value, or an image with a digest. */
export const LONGEST = 256;

/** Of one pass over such a string. */
export const STRING_COST = Math.ceil((LONGEST + 1) / 10);

/** The case in which it is a string that is short enough to work on. */
export function short(known: Known): Value {
  return bind(as(known, "string"), (text) => {
    if (text.kind !== "term") return (textIn(text)?.length ?? 0) <= LONGEST ? just(text) : UNKNOWN;
    return only(atom(`size(${text.text}) <= ${LONGEST}`, text.cost + 2), just(text));
  });
}

/** The term for a method that cannot fail on short strings. */
export function method(name: string, subject: Known, args: readonly Known[], cost: number, shape: Shape): Value {
  const operands = [subject, ...args].flatMap((known) => termOf(known) ?? []);
  const [first, ...rest] = operands.map(({ text }) => text);
  const total = operands.reduce((sum, operand) => sum + operand.cost, cost);
  return just(term(`${first}.${name}(${rest.join(", ")})`, total, shape));
}

/** The term for an operator that cannot fail on these two. */
export function operated(a: Known, operator: string, b: Known, cost: number, shape: Shape): Value {
  const [left, right] = [termOf(a), termOf(b)];
  if (!left || !right) return UNKNOWN;
  return just(term(`(${left.text} ${operator} ${right.text})`, left.cost + right.cost + cost, shape));
}

export function joinedText(a: Known, b: Known): Value {
  return both(short(a), short(b), (first, second) => {
    const [head, tail] = [textIn(first), textIn(second)];
    if (head !== undefined && tail !== undefined) return constant(head + tail);
    return operated(first, "+", second, 2 * STRING_COST, "string");
  });
}

/** A string as it is, or an integer or a constant bool as text. */
export function textOf(known: Known): Value {
  if (known.kind === "constant") return known.value === null ? UNKNOWN : constant(String(known.value));
  if (known.kind !== "term" || known.shape !== "int") return as(known, "string");
  return just(term(`string(${known.text})`, known.cost + 1, "string"));
}

export function compareText(name: "startsWith" | "endsWith" | "contains", a: Known, b: Known): Value {
  return both(short(a), short(b), (subject, part) => {
    const [whole, piece] = [textIn(subject), textIn(part)];
    if (whole !== undefined && piece !== undefined)
      return constant(whole[name === "contains" ? "includes" : name](piece));
    const passes = name === "contains" ? Math.ceil((piece?.length ?? LONGEST) / 10) : 1;
    return method(name, subject, [part], 1 + STRING_COST * passes, "bool");
  });
}

/** The pattern is RE2. One that the API server would refuse is found when the whole skip is checked. */
export function matches(known: Known, pattern: string): Value {
  const cost = STRING_COST * Math.ceil(pattern.length / 4);
  return both(short(known), constant(pattern), (subject, regex) => method("matches", subject, [regex], cost, "bool"));
}

/** Kyverno's wildcards: `*` is any characters, and `?` is one. */
export function fitsGlob(known: Known, glob: string): Value {
  return bind(as(known, "string"), (subject) => {
    const [text, pieces] = [termOf(subject), glob.split(/\*+/)];
    const [head = "", middle = "", tail] = pieces;
    const compare = (name: Parameters<typeof compareText>[0], part: string) =>
      bind(constant(part), (piece) => compareText(name, subject, piece));
    if (!text || constant(glob).length === 0) return UNKNOWN;
    if (/^\*+$/.test(glob)) return constant(true);
    if (glob === "?*" || glob === "*?") return tested(`${text.text} != ""`, text.cost + 1);
    if (!glob.includes("?")) {
      if (pieces.length === 1 && subject.kind === "constant") return constant(subject.value === glob);
      if (pieces.length === 1) return tested(`${text.text} == ${JSON.stringify(glob)}`, text.cost + costOfText(glob));
      if (pieces.length === 2 && !middle) return compare("startsWith", head);
      if (pieces.length === 2 && !head) return compare("endsWith", middle);
      if (pieces.length === 3 && !head && !tail) return compare("contains", middle);
    }
    const escaped = pieces.map((piece) => piece.replace(/[\\^$.|+()[\]{}]/g, "\\$&").replaceAll("?", "."));
    return matches(subject, `(?s)^${escaped.join(".*")}$`);
  });
}

/** Of comparing anything with that text. */
export const costOfText = (text: string) => 1 + Math.ceil(text.length / 10);

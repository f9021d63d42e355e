// CEL tests that keep their structure, so that many can share their equal parts, and their cost can be bounded.
// Only an atom is ever negated. So a formula stays sound when any part of it is replaced by NEVER.

export type Formula = Atom | Junction | Loop;

interface Sized {
  /** About the length of its text. */
  size: number;
}

export interface Atom extends Sized {
  kind: "atom";
  /** It binds more tightly than `&&`. */
  text: string;
  isNegated: boolean;
  /** The most that it costs, if the atoms before it in an `all` are true. */
  cost: number;
}

export interface Junction extends Sized {
  kind: "all" | "any";
  terms: readonly Formula[];
}

/** It is false of a range that is too long to walk. */
export interface Loop extends Sized {
  kind: "every" | "some";
  range: Range;
  variable: string;
  body: Formula;
}

export interface Range {
  text: string;
  cost: number;
  /** Lists can be joined, and maps cannot. */
  isList: boolean;
  /** For a list that may be absent, and is then empty: the text of the atom that tells, and CEL that needs no such test. */
  optional?: { presence: string; text: string };
}

export const ALWAYS: Formula = { kind: "all", terms: [], size: 0 };
export const NEVER: Formula = { kind: "any", terms: [], size: 0 };

/** Formulas share their parts in memory, so their text can grow much faster than the work of making them. */
const LARGEST = 1_000_000;

/** V8 keeps one flat copy of a property's name. A text that was joined is a tree of its pieces, one for each use. */
export function interned(text: string): string {
  const holder = Object.create(null) as Record<string, true>;
  holder[text] = true;
  return Object.keys(holder)[0] ?? text;
}

export const atom = (text: string, cost: number): Atom => ({
  kind: "atom",
  text: interned(text),
  isNegated: false,
  cost,
  size: text.length,
});

export const negated = (one: Atom): Atom => ({ ...one, isNegated: !one.isNegated });

export const isLoop = (formula: Formula): formula is Loop => "range" in formula;

export const termsOf = (kind: Junction["kind"], formula: Formula) =>
  formula.kind === kind ? formula.terms : [formula];

export function junction(kind: Junction["kind"], given: readonly Formula[]): Formula {
  const [neutral, decisive] = kind === "all" ? [ALWAYS, NEVER] : [NEVER, ALWAYS];
  if (given.length === 2 && given.includes(neutral)) return given[given[0] === neutral ? 1 : 0] ?? neutral;
  const terms: Formula[] = [];
  let size = 0;
  for (const formula of given) {
    if (formula === decisive) return decisive;
    for (const term of termsOf(kind, formula)) {
      terms.push(term);
      size += term.size + " && ".length;
    }
    if (size > LARGEST) return NEVER;
  }
  // A list that was pushed to has room for 17 items, and a copy has none to spare.
  return terms.length > 1 ? { kind, terms: terms.slice(), size } : (terms[0] ?? neutral);
}

export const all = (...terms: Formula[]) => junction("all", terms);
export const any = (...terms: Formula[]) => junction("any", terms);

export function loop(kind: Loop["kind"], range: Range, variable: string, body: Formula): Formula {
  if (body !== ALWAYS && body !== NEVER) {
    return { kind, range, variable, body, size: 2 * range.text.length + body.size };
  }
  if ((body === ALWAYS) === (kind === "every")) return body;
  const isEmpty = atom(`size(${range.text}) == 0`, range.cost + 2);
  const isThere = range.optional && atom(range.optional.presence, range.cost + 1);
  return kind === "every" ? any(isThere ? negated(isThere) : NEVER, isEmpty) : all(isThere ?? ALWAYS, negated(isEmpty));
}

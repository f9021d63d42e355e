// Shorter formulas with the same value. In CEL the order of `&&` and `||` decides no value and no error, but it does
// decide the cost: so an atom, which may guard the cost of what follows it, is never moved to a later place.
import { groupBy } from "../../support/collections.ts";
import { ALWAYS, isLoop, junction, loop, NEVER, termsOf } from "./formula.ts";
import type { Atom, Formula, Junction, Loop } from "./formula.ts";
import { keyOf } from "./print.ts";

/** The atoms whose values are known, by their text. */
type Facts = Map<string, boolean>;

/** Each pass can uncover an atom that the next one uses. */
const MOST_PASSES = 6;

/** Tests each atom once. */
export function simplified(formula: Formula): Formula {
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const next = given(new Map(), formula);
    if (next.size === formula.size) return next;
    formula = next;
  }
  return formula;
}

function given(facts: Facts, formula: Formula): Formula {
  if (formula.kind === "atom") {
    const known = facts.get(formula.text);
    return known === undefined ? formula : known === formula.isNegated ? NEVER : ALWAYS;
  }
  if (isLoop(formula)) {
    const { kind, range, variable, body } = formula;
    const inside = new Map<string, boolean>();
    for (const [text, value] of facts) if (!text.includes(variable)) inside.set(text, value);
    const simpler = given(inside, body);
    return simpler === body ? formula : loop(kind, range, variable, simpler);
  }
  const { kind } = formula;
  const terms: Formula[] = [];
  for (const term of factored(formula)) {
    for (const part of termsOf(kind, given(facts, term))) {
      if (part.kind === "atom") facts.set(part.text, (kind === "all") !== part.isNegated);
      terms.push(part);
    }
  }
  for (const term of terms) if (term.kind === "atom") facts.delete(term.text);
  const left = kind === "any" ? withoutPresence(terms) : terms;
  // A part that stays as it was is shared, and not copied.
  const isSame = left.length === formula.terms.length && left.every((term, index) => term === formula.terms[index]);
  return isSame ? formula : junction(kind, left);
}

const isAtom = (formula: Formula | undefined): formula is Atom => formula?.kind === "atom";

/** Its terms, atoms first, with `(a || b) && (a || c)` as `a || (b && c)`, and likewise the other way round. */
function factored({ kind, terms }: Junction): readonly Formula[] {
  if (terms.every(isAtom)) return terms;
  const inner = kind === "all" ? "any" : "all";
  const leadOf = (term: Formula) => {
    const [first] = termsOf(inner, term);
    return isAtom(first) ? `${first.isNegated} ${first.text}` : term;
  };
  const others = terms.filter((term) => !isAtom(term));
  const joined = [...groupBy(others, leadOf).values()].map((group) => {
    if (group.length === 1 || typeof leadOf(group[0]) !== "string") return group[0];
    const rests = group.map((term) => junction(inner, termsOf(inner, term).slice(1)));
    return junction(inner, [...termsOf(inner, group[0]).slice(0, 1), junction(kind, rests)]);
  });
  return [...terms.filter(isAtom), ...joined];
}

/** Walks each list once for all its tests, and the lists that have the same tests as one. */
export function withSharedLoops(formula: Formula): Formula {
  if (formula.kind === "atom") return formula;
  if (isLoop(formula)) return joinedLoops([formula])[0] ?? NEVER;
  const { kind, terms } = formula;
  const canJoin = (term: Formula): term is Loop => term.kind === (kind === "all" ? "every" : "some");
  const others = new Map(terms.filter((term) => !canJoin(term)).map((term) => [keyOf(term), term]));
  return junction(kind, [...[...others.values()].map(withSharedLoops), ...joinedLoops(terms.filter(canJoin))]);
}

/** `every` is true of a list that is absent, so that needs no test of its own. Loops can then be joined. */
function withoutPresence(terms: Formula[]): Formula[] {
  const [before, last] = terms.slice(-2);
  const isNeedless = isAtom(before) && before.isNegated && last?.kind === "every";
  return isNeedless && last.range.optional?.presence === before.text ? terms.toSpliced(-2, 1) : terms;
}

/** Most of it is for the `[]` that stands in for a list that is absent. */
const COST_OF_JOINING = 12;

function joinedLoops(loops: readonly Loop[]): Formula[] {
  const byBody = groupBy(
    loops,
    ({ variable, body, range }) => `${range.isList || range.text} ${variable} ${keyOf(body)}`,
  );
  const tests = [...byBody.values()].map((group) => {
    const ranges = [...new Map(group.map(({ range }) => [range.text, range])).values()];
    const text = ranges
      .map((range) => range.optional?.text ?? range.text)
      .toSorted()
      .join(" + ");
    const cost = ranges.reduce((sum, range) => sum + range.cost + COST_OF_JOINING, 0);
    return ranges.length > 1 ? { ...group[0], range: { text: `(${text})`, cost, isList: true } } : group[0];
  });
  return [...groupBy(tests, ({ variable, range }) => `${variable} ${range.text}`).values()].map((group) => {
    const [{ kind, range, variable }] = group;
    const bodies = group.map(({ body }) => body);
    return loop(kind, range, variable, withSharedLoops(simplified(junction(kind === "every" ? "all" : "any", bodies))));
  });
}

// The skips of compiled rules. They are formulas, so an entry writes their equal parts once, and knows what they can cost.
import { FALSE, TRUE } from "../cel/compose.ts";
import { all, ALWAYS, any, atom, negated, NEVER, type Formula } from "../cel/formulas/formula.ts";
import { print, type Printed } from "../cel/formulas/print.ts";
import { simplified, withSharedLoops } from "../cel/formulas/simplify.ts";
import type { ActiveRule, CompiledSkip } from "../engine/active-rule.ts";
import type { Operation } from "../kube/admission-review.ts";
import { groupBy } from "../support/collections.ts";
import type { Steps } from "../support/steps.ts";
import { canBeParsed, COMPILED_BUDGET } from "./budget.ts";
import { failsClosed } from "./failure-policy.ts";

export interface Reached extends Pick<ActiveRule, "namespaces"> {
  skip: CompiledSkip;
  operations: readonly Operation[];
  /** CEL for the requests, of those operations, that reach the rule. */
  reach: string;
}

/** Of the operations that a condition is asked about, those that are not among its own. */
export const isOtherOperation = (asked: readonly Operation[], own: readonly Operation[]) =>
  any(...asked.filter((one) => !own.includes(one)).map((one) => atom(`request.operation == "${one}"`, 4)));

/** The most items in a loop, in a loop within that, and in any deeper. The first that the budget allows is taken. */
const BOUNDS = [
  [128, 64, 16],
  [64, 32, 8],
  [32, 32, 8],
  [32, 16, 4],
  [16, 8, 4],
] as const;

/** How much text to try, as a multiple of the budget. Sharing makes it shorter. */
const ALLOWANCES = [4, 2, 1, 0.5, 0] as const;

/** A rule for some namespaces has room last. Its match still skips most writes, where another's would skip none. */
const inOrderOfRoom = <T extends Pick<ActiveRule, "namespaces">>(rules: readonly T[]) => [
  ...rules.filter(({ namespaces }) => !namespaces),
  ...rules.filter(({ namespaces }) => namespaces),
];

const made = new WeakSet<Formula>();

/** Makes the formulas that the rules' entries will ask for, a step for each, so that no write waits for them all. */
export function* makeSkips(rules: readonly ActiveRule[]): Steps<void> {
  for (const entry of groupBy(rules, ({ variants }) => variants.some(failsClosed)).values()) {
    let room = ALLOWANCES[0] * COMPILED_BUDGET.characters;
    for (const skip of inOrderOfRoom(entry).flatMap((rule) => rule.skip ?? [])) {
      const formula = room > 0 ? skip.whole() : skip.unmatched();
      if (!made.has(formula)) yield;
      made.add(formula);
      if (formula === NEVER) break;
      room -= formula.size;
    }
  }
}

/** CEL that is true only where none of the rules has anything to say. Those past the budget skip only by their match. */
export function skipOfAll(rules: readonly Reached[], operations: readonly Operation[]): Printed {
  let tried: Formula | undefined;
  for (const allowance of ALLOWANCES) {
    const formula = joined(rules, operations, allowance * COMPILED_BUDGET.characters);
    if (formula === NEVER) break;
    const printed = formula.size !== tried?.size && withinBudget(formula);
    if (printed) return printed;
    tried = formula;
  }
  return { text: FALSE, cost: 0 };
}

function joined(rules: readonly Reached[], asked: readonly Operation[], characters: number): Formula {
  let formula = ALWAYS;
  let hasRoom = characters > 0;
  for (const { skip, operations, reach } of inOrderOfRoom(rules)) {
    hasRoom &&= formula.size + skip.whole().size <= characters;
    const own = hasRoom ? skip.whole() : skip.unmatched();
    // What a reach costs is set aside in the budget.
    formula = all(
      formula,
      any(isOtherOperation(asked, operations), reach === TRUE ? NEVER : negated(atom(reach, 0)), own),
    );
    if (formula === NEVER) break;
  }
  return formula;
}

/** Undefined if it is too long, or would cost too much even with the shortest loops. */
export function withinBudget(formula: Formula): Printed | undefined {
  const shared = withSharedLoops(simplified(formula));
  for (const bounds of BOUNDS) {
    const printed = print(shared, bounds);
    if (printed.text.length > COMPILED_BUDGET.characters || !canBeParsed(printed.text)) break;
    if (printed.cost <= COMPILED_BUDGET.cost) return printed;
  }
  return undefined;
}

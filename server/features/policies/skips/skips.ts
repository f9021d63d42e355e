// The way in: from a policy's rule to the writes that the API server need not send it. A skip is sound or absent.
import { CelError } from "../../../cel/cel.ts";
import { all, ALWAYS, any, NEVER, type Formula } from "../../../cel/formulas/formula.ts";
import { keyOf } from "../../../cel/formulas/print.ts";
import { simplified } from "../../../cel/formulas/simplify.ts";
import { compileCondition } from "../../../engine/match-conditions.ts";
import { isOtherOperation, withinBudget, type CompiledSkip } from "../../../entries/compiled-skips.ts";
import type { Match } from "../../../rules/rule.ts";
import { groupBy, memoized } from "../../../support/collections.ts";
import type { WrittenInCel } from "../cel/kyverno.ts";
import type { WrittenInClassic } from "../classic/written.ts";
import type { Policy, PolicyRule } from "../policy.ts";
import { celOutcomes } from "./cel/policy.ts";
import { classicOutcomes } from "./classic/rule.ts";
import { withLimitedSteps } from "./values.ts";
import { writeOf, type Outcomes, type Write } from "./write.ts";

/** Undefined for a tenant's policy, none of whose text may enter an entry. */
export function skipFor(policy: Policy, rule: PolicyRule, match: Match): CompiledSkip | undefined {
  if (policy.namespace || !rule.written) return undefined;
  const made = memoized((part: keyof CompiledSkip): Formula => {
    // A policy with errors fails every write that it matches.
    const isWhole = part === "whole" && policy.errors.length === 0;
    const formula = formulaFor(rule, match, isWhole ? ["unmatched", "complies", "leftOut"] : ["unmatched"]);
    return formula === NEVER && isWhole ? made("unmatched") : formula;
  });
  return { whole: () => made("whole"), unmatched: () => made("unmatched") };
}

/** True only of the writes that have one of those outcomes. NEVER if the API server would not take it. */
export function formulaFor(rule: PolicyRule, match: Match, wanted: readonly (keyof Outcomes)[]): Formula {
  const { operations = ["CREATE", "UPDATE"] } = match;
  const options = { isValidated: rule.phase === "validate", mayChange: Boolean(rule.reinvoke) };
  const byOperation = operations.map((operation) => {
    const formula = translated(() => {
      const outcomes = outcomesOf(rule, writeOf(match, operation, options));
      return simplified(any(...wanted.map((outcome) => outcomes[outcome]())));
    });
    return { operation, formula };
  });
  const groups = [...groupBy(byOperation, ({ formula }) => keyOf(formula)).values()].map((group) => {
    const own = group.map(({ operation }) => operation);
    return any(isOtherOperation(operations, own), group[0].formula);
  });
  return translated(() => checked(all(...groups)));
}

const outcomesOf = ({ written }: PolicyRule, write: Write): Outcomes =>
  written?.language === "cel"
    ? celOutcomes(written as WrittenInCel, write)
    : classicOutcomes(written as WrittenInClassic, write);

/** A text that cannot be read, or that is nested too deep, has no skip. */
function translated(translate: () => Formula): Formula {
  try {
    return withLimitedSteps(translate);
  } catch (error) {
    if (error instanceof CelError || error instanceof RangeError) return NEVER;
    throw error;
  }
}

/** One formula that the API server refused would cost the whole entry its conditions. */
function checked(formula: Formula): Formula {
  if (formula === ALWAYS || formula === NEVER) return formula;
  const printed = withinBudget(formula);
  return printed && compileCondition(printed.text) ? formula : NEVER;
}

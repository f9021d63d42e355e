// The way in: from a policy's rule to the writes that the API server need not send it. A skip is sound or absent.
import { createHash } from "node:crypto";
import { CelError } from "../../../cel/cel.ts";
import { all, ALWAYS, any, NEVER, type Formula } from "../../../cel/formulas/formula.ts";
import { keyOf } from "../../../cel/formulas/print.ts";
import { simplified } from "../../../cel/formulas/simplify.ts";
import type { CompiledSkip } from "../../../engine/active-rule.ts";
import { compileCondition } from "../../../engine/match-conditions.ts";
import { isOtherOperation, withinBudget } from "../../../entries/compiled-skips.ts";
import type { Operation } from "../../../kube/admission-review.ts";
import { operationsOf } from "../../../rules/matches.ts";
import type { Match } from "../../../rules/rule.ts";
import { groupBy, memoizedWeakly } from "../../../support/collections.ts";
import type { WrittenInCel } from "../cel/kyverno.ts";
import type { WrittenInClassic } from "../classic/written.ts";
import type { Policy, PolicyRule } from "../policy.ts";
import { celOutcomes } from "./cel/policy.ts";
import { classicOutcomes } from "./classic/rule.ts";
import { podPathOf } from "./shapes.ts";
import { withLimitedSteps } from "./values.ts";
import { writeOf, type Outcomes } from "./write.ts";

/** Undefined for a tenant's policy, none of whose text may enter an entry. */
export function skipFor(policy: Policy, rule: PolicyRule, match: Match): CompiledSkip | undefined {
  return policy.namespace || !rule.written ? undefined : new Skip(rule, match, policy.errors.length > 0);
}

class Skip implements CompiledSkip {
  readonly #rule: PolicyRule;
  readonly #match: Match;
  #whole?: Formula;
  #unmatched?: Formula;

  constructor(rule: PolicyRule, match: Match, hasErrors: boolean) {
    this.#rule = rule;
    this.#match = match;
    // A policy with errors fails every write that it matches.
    if (hasErrors) this.#whole = NEVER;
  }

  whole(): Formula {
    this.#whole ??= formulaFor(this.#rule, this.#match, ["unmatched", "complies", "leftOut"]);
    return this.#whole === NEVER ? this.unmatched() : this.#whole;
  }

  unmatched(): Formula {
    return (this.#unmatched ??= formulaFor(this.#rule, this.#match, ["unmatched"]));
  }
}

/** True only of the writes that have one of those outcomes. NEVER if the API server would not take it. */
export function formulaFor(rule: PolicyRule, match: Match, wanted: readonly (keyof Outcomes)[]): Formula {
  const operations = operationsOf(match);
  const byOperation = operations.map((operation) => {
    const formula = any(...wanted.map((outcome) => formulaOf(outcome, rule, match, operation)));
    return { operation, formula };
  });
  const groups = [...groupBy(byOperation, ({ formula }) => keyOf(formula)).values()].map((group) => {
    const own = group.map(({ operation }) => operation);
    return any(isOtherOperation(operations, own), group[0].formula);
  });
  const formula = all(...groups);
  return shared(rule, `checked ${digestOf(formula)}`, () => translated(() => checked(simplified(formula))));
}

const digestOf = (formula: Formula) => createHash("sha256").update(keyOf(formula)).digest("base64");

function formulaOf(outcome: keyof Outcomes, rule: PolicyRule, match: Match, operation: Operation): Formula {
  const { written, phase, reinvoke } = rule;
  const translate = () =>
    translated(() => {
      const write = writeOf(match, operation, { isValidated: phase === "validate", mayChange: Boolean(reinvoke) });
      const outcomes =
        written?.language === "cel"
          ? celOutcomes(written as WrittenInCel, write)
          : classicOutcomes(written as WrittenInClassic, write);
      return simplified(outcomes[outcome]());
    });
  // A validation depends on the resource only for the path to its Pod, so workloads with the same path share a formula.
  const path = outcome === "complies" ? podPathOf(match) : undefined;
  if (!path) return translate();
  return shared(rule, `${operation} ${path.join(".")}`, () => {
    // An update mostly has the formula of a create, and then only one is kept.
    const formula = translate();
    return shared(rule, digestOf(formula), () => formula);
  });
}

const knownOf: (written: object) => Map<string, Formula> = memoizedWeakly(() => new Map());

/** Makes a formula once for all the rule's resources. */
function shared({ written = {} }: { written?: object }, key: string, make: () => Formula): Formula {
  const known = knownOf(written);
  if (!known.has(key)) known.set(key, make());
  return known.get(key) ?? NEVER;
}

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

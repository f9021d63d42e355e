// Decides one request: which rules apply, what they find, and what is excused.
import { subjectOf } from "../kube/admission-review.ts";
import type { ActiveRule, Review } from "./active-rule.ts";
import { Blame } from "./blame.ts";
import { emptyDecision, verdictOf, type Decision } from "./decision.ts";
import { excusesFor, type Matcher } from "./exception.ts";
import { rulesInScope } from "./in-scope.ts";
import { runMutators } from "./mutators.ts";
import { applyNarrowOverrides } from "./narrow-overrides.ts";
import { saysAdmitted } from "./ratchet.ts";
import { failureOf } from "./run.ts";
import { Scope } from "./scope.ts";
import { runValidators } from "./validators.ts";

/** Runs a path's rules on a request. It never rejects: a rule that throws becomes a failure. */
export async function decide(rules: readonly ActiveRule[], review: Review): Promise<Decision> {
  const decision = emptyDecision(subjectOf(review.request));
  const [first] = rules;
  if (!first) return decision;

  // Most requests wait for nothing, and each await would cost them a turn.
  const scope = new Scope(review, first.resource);
  const found = rulesInScope(rules, review, scope, decision);
  const inScope = found instanceof Promise ? await found : found;
  const running = (first.phase === "mutate" ? runMutators : runValidators)(inScope, review, decision);
  if (running) await running;
  if (decision.violations.length > 0) {
    const blame = new Blame(first.phase === "validate" ? inScope : [], review, decision.violations);
    for (const one of inScope) {
      if (one.rule.variants[one.settings]?.narrow) await applyNarrowOverrides(one, scope, blame, decision);
    }
    await applyExceptions(rules, review, { scope, blame }, decision);
  }
  return verdictOf(decision) === "admitted" ? decision : notAdmitted(decision);
}

function notAdmitted(decision: Decision): Decision {
  return { ...decision, warnings: decision.warnings.filter((warning) => !saysAdmitted(warning)) };
}

/**
 * The API server shows only the first refusal that it gets, so each lists what the other entries' rules would refuse.
 * Those entries give their own warnings, and are counted on their own paths.
 */
export async function withOtherEntries(
  decision: Decision,
  otherRules: readonly ActiveRule[],
  review: Review,
): Promise<Decision> {
  const isAdmitted = verdictOf(decision) === "admitted";
  if (isAdmitted && !decision.warnings.some(saysAdmitted)) return decision;
  const others = await decide(otherRules, { ...review, checkConditions: true });
  if (isAdmitted) return verdictOf(others) === "admitted" ? decision : notAdmitted(decision);
  const { violations } = others;
  return { ...decision, violations: [...decision.violations, ...violations.filter(({ mode }) => mode === "enforce")] };
}

async function applyExceptions(rules: readonly ActiveRule[], review: Review, write: Matcher, decision: Decision) {
  const excusable = new Set(rules.filter((rule) => rule.excusable).map(({ name }) => name));
  const candidates = decision.violations.filter(({ rule }) => excusable.has(rule));
  if (candidates.length === 0) return;
  decision.violations = decision.violations.filter(({ rule }) => !excusable.has(rule));
  try {
    const excuses = await review.deadline.race(excusesFor(candidates, write, review.state));
    for (const [index, violation] of candidates.entries()) {
      const exception = excuses[index];
      if (exception === undefined) decision.violations.push(violation);
      else decision.excused.push({ ...violation, exception });
    }
  } catch (error) {
    // Whether an exception covers the write is not known, so neither is the verdict.
    for (const [rule, mode] of new Map(candidates.map((one) => [one.rule, one.mode]))) {
      decision.failures.push({ rule, mode, ...failureOf(error) });
    }
  }
}

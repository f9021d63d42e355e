// Finds the settings that each rule has for one write, and records what came of running it.
import { failsClosed, failurePolicyIn } from "../entries/failure-policy.ts";
import type { ActiveRule, Outcome, Review, RuleInScope } from "./active-rule.ts";
import type { Decision } from "./decision.ts";
import { isHousekeeping } from "./housekeeping.ts";
import { failureOf } from "./run.ts";
import type { Scope } from "./scope.ts";

export type { RuleInScope };

/** The rules that are on for this write. One whose overrides cannot be matched is recorded as a failure. */
export function rulesInScope(rules: readonly ActiveRule[], { request }: Review, scope: Scope, decision: Decision) {
  const found: (RuleInScope | Promise<RuleInScope | undefined>)[] = [];
  let isWaiting = false;
  for (const rule of rules) {
    if (!rule.operations.includes(request.operation)) continue;
    if (isHousekeeping(rule.housekeeping, request)) continue;
    if (rule.onlyUnder && rule.onlyUnder !== failurePolicyIn(rule, request.namespace ?? "")) continue;
    const index = scope.firstMatch(rule.variants);
    if (typeof index === "number") {
      const inScope = under(rule, index);
      if (inScope) found.push(inScope);
      continue;
    }
    isWaiting = true;
    found.push(onceMatched(rule, index, decision));
  }
  if (!isWaiting) return found as RuleInScope[];
  return Promise.all(found.map(async (one) => one)).then((all) => all.filter((one) => one !== undefined));
}

async function onceMatched(rule: ActiveRule, settings: Promise<number>, decision: Decision) {
  try {
    return under(rule, await settings);
  } catch (error) {
    const mode = rule.variants.some(failsClosed) ? "enforce" : "warn";
    return void decision.failures.push({ rule: rule.name, mode, ...failureOf(error) });
  }
}

function under(rule: ActiveRule, settings: number): RuleInScope | undefined {
  const { mode = "off", onError } = rule.variants[settings] ?? {};
  if (mode === "off") return undefined;
  return { rule, settings, mode, failureMode: mode === "enforce" && onError === "admit" ? "warn" : mode };
}

export function record({ rule, mode, failureMode }: RuleInScope, outcome: Outcome, review: Review, decision: Decision) {
  const { ms, violations, warnings, failure, isLeftOut } = outcome;
  review.timed?.(rule.name, ms);
  if (warnings) for (const warning of warnings) decision.warnings.push(warning);
  if (failure) decision.failures.push({ rule: rule.name, mode: failureMode, ...failure });
  else if (violations?.length)
    // On Node 20, a spread that fields follow takes ten times as long.
    for (const one of violations) decision.violations.push(Object.assign({}, one, { rule: rule.name, mode }));
  else if (!isLeftOut) review.passed?.(rule.name);
}

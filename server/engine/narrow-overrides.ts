// Gives each violation the mode of the first override that is for its code, container or image.
import { strictestOf } from "../config/schema.ts";
import type { RuleViolation } from "../rules/rule.ts";
import type { NarrowOverride, Variant } from "./active-rule.ts";
import type { Blame } from "./blame.ts";
import type { Decision } from "./decision.ts";
import type { RuleInScope } from "./in-scope.ts";
import { failureOf } from "./run.ts";
import type { Scope } from "./scope.ts";
import { TOO_MANY } from "./violations.ts";

const isFor = (code: string) => (override: NarrowOverride) => override.codes?.includes(code) ?? true;

/** Whether every violation with that code has the variant's own mode. */
export function hasOneMode(variant: Variant | undefined, code: string): boolean {
  const { narrow, mode } = variant ?? {};
  return !narrow || (narrow.others === mode && !narrow.overrides.some(isFor(code)));
}

/** Those that match the write, in order. */
export async function narrowOverridesIn({ narrow }: Variant, scope: Scope): Promise<NarrowOverride[]> {
  const matching = [];
  for (const override of narrow?.overrides ?? [])
    if (await scope.matches(override.where, false)) matching.push(override);
  return matching;
}

export async function applyNarrowOverrides(inScope: RuleInScope, scope: Scope, blame: Blame, decision: Decision) {
  const { rule, settings, failureMode } = inScope;
  const variant = rule.variants[settings];
  // The violation that stands for all that were not read keeps the strictest mode.
  const isOwn = (violation: RuleViolation) => violation.rule === rule.name && violation.code !== TOO_MANY;
  if (!variant?.narrow || !decision.violations.some(isOwn)) return;
  const { others } = variant.narrow;
  try {
    const overrides = await narrowOverridesIn(variant, scope);
    const kept = [];
    for (const violation of decision.violations) {
      const firsts = isOwn(violation)
        ? await blame.firstOf(overrides.filter(isFor(violation.code)), violation)
        : [violation];
      const mode = strictestOf(firsts.map((first) => first?.mode ?? others));
      if (mode !== "off") kept.push({ ...violation, mode });
    }
    decision.violations = kept;
  } catch (error) {
    decision.violations = decision.violations.filter((violation) => !isOwn(violation));
    decision.failures.push({ rule: rule.name, mode: failureMode, ...failureOf(error) });
  }
}

// The API server never reinvokes a webhook that it skipped. So a mutating entry that `skipIf` can skip would miss what a
// later webhook adds, such as a sidecar. Two more entries close that gap, and neither fails a compliant write in an outage:
//
//   first try     mutating    fails open    always called, and so reinvoked
//   (the entry)   mutating    fails closed  called if the object still needs a mutator
//   final check   validating  fails closed  called if the finished object still needs one
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { emptyDecision, type Decision } from "../engine/decision.ts";
import type { Entry, Phase, WebhookSettings } from "./entry.ts";
import { digestOf, formatPath, targetOf, type PathParts } from "./paths.ts";
import { webhookFor } from "./webhook-settings.ts";

export type Role = "first-try" | "final-check";

/** How long a compliant write waits, in each round, for replicas that hang. It leaves the rules one second. */
const FIRST_TRY_SECONDS = 2;

type Rules = [ActiveRule, ...ActiveRule[]];

/** The entries that go with a mutating entry. The first try's name sorts before its own, so that one call is usual. */
export function companionsOf({ entry, rules: all }: { entry: Entry; rules: readonly ActiveRule[] }, config: Config) {
  const rules = all.filter(({ once }) => !once) as Rules;
  if (entry.phase !== "mutate" || entry.webhook.failurePolicy !== "Fail" || rules.length === 0) return [];
  const { reinvocationPolicy: _, ...skipping } = webhookFor(rules, "Fail", config);
  const always = webhookFor(rules.map(withoutSkipIf) as Rules, "Fail", config);
  if (isDeepStrictEqual(skipping.matchConditions, always.matchConditions)) return [];

  function companion(role: Role, phase: Phase, webhook: WebhookSettings) {
    const names = rules.map(({ name }) => name);
    const name = entry.name.replace(/(\.shared|\.rules)?\.mutate(?=\.gatehouse\.dev$)/, `.${role}.${phase}`);
    const digest = `${role}-${digestOf([names, webhook])}`;
    const path = formatPath({ target: targetOf({ ...rules[0], phase }), digest });
    const own: Entry = { ...entry, name, phase, path, rules: names, webhook };
    return { entry: own, rules, otherRules: [], role };
  }
  return [
    companion("first-try", "mutate", { ...always, failurePolicy: "Ignore", timeoutSeconds: FIRST_TRY_SECONDS }),
    companion("final-check", "validate", skipping),
  ];
}

/** It holds for a first try of any rule set. */
export const isFirstTry = ({ digest = "" }: PathParts) => digest.startsWith("first-try-");

const withoutSkipIf = (rule: ActiveRule): ActiveRule => ({
  ...rule,
  variants: rule.variants.map((variant) => ({ ...variant, skipIf: undefined })),
});

/** What a companion answers, given what its mutators did to the object. */
export function answerAs(role: Role, decision: Decision): Decision {
  const { failures, patch, object } = decision;
  // The entry that follows runs the mutators again, with its full time and its own failure policy.
  if (role === "first-try") return failures.length > 0 ? emptyDecision(object) : decision;
  const violations = patch.map(({ path }) => ({
    rule: "mutators",
    mode: "warn" as const,
    code: "not-applied",
    field: path,
    message: "A mutator would change this field, but another webhook wrote it after the mutators had last run.",
    remedy: "Have that webhook write what the mutator would.",
  }));
  return { ...emptyDecision(object), failures, violations };
}

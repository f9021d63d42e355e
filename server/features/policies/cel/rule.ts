// What Kyverno's CEL policies and Kubernetes' own have in common.
import { catching, type Eventually } from "../../../support/eventually.ts";
import { describeError, fieldError } from "../field-errors.ts";
import type { Judgement, LanguageOptions, PolicyRule } from "../policy.ts";
import type { Reads } from "../world.ts";
import { PolicyError } from "./call.ts";
import { selectsAll } from "./matching.ts";
import type { MatchResources, Outline } from "./schemas.ts";

export function settingsOf({ validationActions = [], failurePolicy }: Outline): Pick<PolicyRule, "mode" | "onError"> {
  const denies = validationActions.length === 0 || validationActions.includes("Deny");
  return {
    mode: denies ? "enforce" : validationActions.includes("Warn") ? "warn" : "audit",
    onError: failurePolicy === "Ignore" ? "admit" : "refuse",
  };
}

export function requireResourceRules({ matchConstraints }: Outline, { errors }: LanguageOptions): void {
  if (matchConstraints?.resourceRules?.length || errors.some(({ path }) => path[1] === "matchConstraints")) return;
  const path = ["spec", "matchConstraints", "resourceRules"];
  errors.push(fieldError(path, "The policy matches nothing.", "List the resources that it is for."));
}

export function noteSelector(match: MatchResources | undefined, field: string, reads: Reads): void {
  if (!selectsAll(match?.namespaceSelector)) reads.uses.namespace ??= `${field}.namespaceSelector`;
}

/** In place of `decide`, if the policy has errors. */
export function failureFor({ errors: [first] }: LanguageOptions): (() => Promise<Judgement>) | undefined {
  return first && (async () => ({ result: "error", reason: `the policy is invalid: ${describeError(first)}` }));
}

/** Under `failurePolicy: Ignore`, a condition that fails leaves the write out. */
export function orIgnored(isMet: () => Eventually<boolean>, { failurePolicy }: Outline): Eventually<boolean> {
  return catching(isMet, (error) => {
    if (failurePolicy === "Ignore" && error instanceof PolicyError) return false;
    throw error;
  });
}

// Whether a rule's writes must fail when no replica answers. Overrides make that differ between namespaces.
// It is worked out twice, in CEL for the entry and here for the replica, and a property test holds the two together.
import { allOf, not } from "../cel/compose.ts";
import type { RuleDescription, Variant } from "../engine/active-rule.ts";
import { matchesAny } from "../support/glob.ts";
import type { FailurePolicy } from "./entry.ts";
import { namespacesOf, namespacesWhere, takesEveryWrite } from "./namespaces.ts";

export const failsClosed = ({ mode, onError }: Variant) => mode === "enforce" && onError === "refuse";
const failsOpen = (variant: Variant) => variant.mode !== "off" && !failsClosed(variant);

export function failurePolicyIn(rule: RuleDescription, namespace: string): FailurePolicy {
  for (const variant of rule.variants) {
    const namespaces = namespacesOf(variant, rule);
    if (namespaces && !matchesAny(namespaces, namespace)) continue;
    if (failsClosed(variant)) return "Fail";
    if (takesEveryWrite(variant, rule)) break;
  }
  return "Ignore";
}

/** CEL for the namespaces in which the rule runs under that policy. */
export function namespacesUnder(policy: FailurePolicy, rule: RuleDescription): string {
  const closed = namespacesWhere(rule, failsClosed);
  return policy === "Fail" ? closed : allOf(namespacesWhere(rule, failsOpen), not(closed));
}

// Whether a rule's writes must fail when no replica answers. Overrides make that differ between namespaces.
// It is worked out twice, in CEL for the entry and here for the replica, and a property test holds the two together.
import { allOf, anyOf, FALSE, not, TRUE } from "../cel/compose.ts";
import type { RuleDescription, Variant } from "../engine/active-rule.ts";
import { matchesAny } from "../support/glob.ts";
import type { FailurePolicy } from "./entry.ts";

export const failsClosed = ({ mode, onError }: Variant) => mode === "enforce" && onError === "refuse";
const isOn = ({ mode }: Variant) => mode !== "off";

/** Whether every write in its namespaces matches the variant. */
const takesAll = ({ where = {} }: Variant, { resource }: RuleDescription) =>
  Object.keys(where).every((key) => key === "namespaces" && resource.namespaced);

const namespacesOf = ({ where }: Variant, { resource }: RuleDescription) =>
  resource.namespaced ? where?.namespaces : undefined;

export function failurePolicyIn(rule: RuleDescription, namespace: string): FailurePolicy {
  for (const variant of rule.variants) {
    const namespaces = namespacesOf(variant, rule);
    if (namespaces && !matchesAny(namespaces, namespace)) continue;
    if (failsClosed(variant)) return "Fail";
    if (takesAll(variant, rule)) break;
  }
  return "Ignore";
}

/** CEL for the namespaces in which the rule runs under that policy. */
export function namespacesUnder(policy: FailurePolicy, rule: RuleDescription): string {
  const closed = canMatch(failsClosed, rule);
  const open = canMatch((variant) => isOn(variant) && !failsClosed(variant), rule);
  return policy === "Fail" ? closed : allOf([open, not(closed)]);
}

/** CEL for the namespaces in which the rule may enforce. */
export const namespacesEnforcing = (rule: RuleDescription) => canMatch(({ mode }) => mode === "enforce", rule);

/** CEL for the namespaces in which a write may fall to such a variant. */
function canMatch(isWanted: (variant: Variant) => boolean, rule: RuleDescription): string {
  return rule.variants.reduceRight((later, variant) => {
    const here = namespaceIn(namespacesOf(variant, rule));
    if (isWanted(variant)) return anyOf([here, later]);
    return takesAll(variant, rule) ? allOf([not(here), later]) : later;
  }, FALSE);
}

/** The Config allows only letters, digits, dashes and stars here, so nothing needs escaping. */
function namespaceIn(globs: readonly string[] | undefined): string {
  if (!globs) return TRUE;
  if (!globs.some((glob) => glob.includes("*"))) return `request.namespace in ${JSON.stringify(globs)}`;
  return `request.namespace.matches("^(${globs.join("|").replaceAll("*", ".*")})$")`;
}

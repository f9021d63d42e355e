// Which rules answer a call.
import type { ActiveRule } from "../engine/active-rule.ts";
import { failurePolicyIn } from "../entries/failure-policy.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { parsePath, phaseOfTarget, targetOf, WILDCARD, type PathParts } from "../entries/paths.ts";
import { isFirstTry } from "../entries/reinvocation.ts";
import { sentinelAt } from "../entries/sentinel.ts";
import { tenantRulesFor, tenantTarget } from "../entries/tenants.ts";
import { coveringRules, isWildcard, writtenBy } from "../entries/wildcard.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import { memoized, memoizedWeakly } from "../support/collections.ts";
import { isGlob, matchesAny, matchesGlob } from "../support/glob.ts";
import type { RuleSet } from "./rule-set.ts";

/** Undefined if this rule set has no rule for the write. */
export function route(ruleSet: RuleSet, url: string, request: AdmissionRequest): AdmissionPath | undefined {
  const path = pathFor(ruleSet, url, request);
  // A glob is in a condition, and an entry that is too large is registered without its conditions.
  const isExempt = ruleSet.exemptNamespaces.some((one) => isGlob(one) && matchesGlob(one, request.namespace ?? ""));
  return path && isExempt ? { ...path, rules: [], otherRules: [] } : path;
}

/** Leaves out the rules that are for other namespaces, so that a write does not pay for every team's policies. */
export function rulesInNamespace(
  rules: readonly ActiveRule[],
  { namespace }: { namespace?: string },
): readonly ActiveRule[] {
  return namespace ? byNamespace(rules)(namespace) : rules;
}

/** It remembers only the namespaces that a rule names, so no request can make it grow beyond those. */
const byNamespace = memoizedWeakly((rules: readonly ActiveRule[]) => {
  const named = new Set(rules.flatMap((rule) => namespacesOf(rule) ?? []));
  const inNamed = memoized((namespace) => rules.filter((rule) => reaches(rule, namespace)));
  const elsewhere = rules.filter((rule) => namespacesOf(rule)?.some(isGlob) ?? true);
  return (namespace: string) =>
    named.has(namespace) ? inNamed(namespace) : elsewhere.filter((rule) => reaches(rule, namespace));
});

const namespacesOf = ({ namespaces, resource }: ActiveRule) => (resource.namespaced ? namespaces : undefined);

function reaches(rule: ActiveRule, namespace: string): boolean {
  const globs = namespacesOf(rule);
  return !globs || matchesAny(globs, namespace);
}

function pathFor(ruleSet: RuleSet, url: string, request: AdmissionRequest): AdmissionPath | undefined {
  const path = ruleSet.paths.get(url);
  if (path?.rules[0]?.tenant) return { ...path, rules: tenantRulesFor(path.rules, request) };
  if (path) return isWildcard(path.entry.probe) ? narrowed(path, request) : path;
  const sentinel = sentinelAt(url);
  if (sentinel) return { entry: sentinel, rules: [], otherRules: [] };
  const parts = parsePath(url);
  if (!parts) return undefined;
  const isForTenants = parts.target === tenantTarget(phaseOfTarget(parts.target));
  return (isForTenants ? outdatedOfTenants : outdated)(ruleSet, parts, request);
}

/** A validator may be moving between the two entries. A mutator runs once, and so only in its own. */
function outdatedOfTenants(
  { targets }: RuleSet,
  called: PathParts,
  request: AdmissionRequest,
): AdmissionPath | undefined {
  const { rules: all = [], paths: [path] = [] } = targets.get(called.target) ?? {};
  const rules = tenantRulesFor(all, request).filter(
    (rule) => rule.phase === "validate" || called.policy === failurePolicyIn(rule, request.namespace ?? ""),
  );
  return path && { entry: path.entry, rules, otherRules: [], isOutdated: true };
}

function narrowed({ entry, rules, otherRules }: AdmissionPath, request: AdmissionRequest): AdmissionPath {
  return { entry, rules: coveringRules(rules, request), otherRules: coveringRules(otherRules, request) };
}

/**
 * An API server and a replica change over at different moments, so a call may be for an entry of another rule set.
 * It runs every rule that covers the write, so that one which is moving between entries stays enforced.
 */
function outdated({ targets }: RuleSet, called: PathParts, request: AdmissionRequest): AdmissionPath | undefined {
  const phase = phaseOfTarget(called.target);
  const wildcardTarget = `/${phase}/${WILDCARD}`;
  const isWildcardCall = called.target === wildcardTarget;
  const exact = targets.get(isWildcardCall ? targetOf({ phase, ...writtenBy(request) }) : called.target);
  const wildcard = targets.get(wildcardTarget);
  const [byName, byWildcard] = [exact?.rules ?? [], coveringRules(wildcard?.rules ?? [], request)];

  // The write may come again through another entry, so a mutator that must run once does so only in its own.
  const isShared = !called.rule && !isFirstTry(called);
  const runsHere = (isCalled: boolean) => (rule: ActiveRule) =>
    !rule.once ||
    phase === "validate" ||
    (isCalled && isShared && (!called.policy || called.policy === failurePolicyIn(rule, request.namespace ?? "")));
  const all = [...byName.filter(runsHere(!isWildcardCall)), ...byWildcard.filter(runsHere(isWildcardCall))];
  const own = byName.filter(({ name }) => name === called.rule);

  const [path] = (byName.length > 0 ? exact : byWildcard.length > 0 ? wildcard : undefined)?.paths ?? [];
  return path && { entry: path.entry, rules: own.length > 0 ? own : all, otherRules: [], isOutdated: true };
}

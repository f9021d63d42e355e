// An entry's matchConditions: the API server calls if any of the entry's rules may have something to say.
import { about, allOf, anyOf, FALSE, not, TRUE } from "../cel/compose.ts";
import type { ActiveRule, RuleDescription } from "../engine/active-rule.ts";
import type { Operation } from "../kube/admission-review.ts";
import type { MatchCondition } from "../rules/rule.ts";
import { groupBy } from "../support/collections.ts";
import type { FailurePolicy } from "./entry.ts";
import { PROBE_ANNOTATION } from "./evidence.ts";
import { namespacesEnforcing, namespacesUnder } from "./failure-policy.ts";

/** A condition that runs over its cost limit refuses the write, so a Pod with more in one list gets a call. */
const MOST_CONTAINERS = 32;

const HAS_FEW_CONTAINERS = [
  // A mutator is sent null for a Pod that has none.
  `object.?spec.?containers.orValue(null) != null && size(object.spec.containers) <= ${MOST_CONTAINERS}`,
  ...["initContainers", "ephemeralContainers"].map(
    (list) => `(!has(object.spec.${list}) || size(object.spec.${list}) <= ${MOST_CONTAINERS})`,
  ),
].join(" && ");

const IS_PROBE = `request.dryRun && (request.operation == "DELETE" ? oldObject : object).?metadata.?annotations[?"${PROBE_ANNOTATION}"].hasValue()`;

export function conditionsFor(
  rules: readonly ActiveRule[],
  policy: FailurePolicy,
  operations: readonly Operation[],
): MatchCondition[] {
  const wants = rules.map(({ matchConditions }) => allOf(matchConditions.map(({ expression }) => expression)));
  // Conditions that every rule has stay as they were written, so that an error names the one at fault.
  const isCommon = new Set(wants).size === 1;
  const common = isCommon ? (rules[0]?.matchConditions ?? []) : [];

  const isNarrowed = rules.some((rule) => scopeOf(rule, policy) !== TRUE || skipIfOf(rule) !== FALSE);
  if (!isNarrowed) {
    const expression = anyOf(wants);
    return isCommon || expression === TRUE ? [...common] : [{ name: "wanted-by-a-rule", expression }];
  }

  const reachOf = (rule: ActiveRule) =>
    allOf([
      rule.operations.length < operations.length ? `request.operation in ${JSON.stringify(rule.operations)}` : TRUE,
      scopeOf(rule, policy),
      isCommon ? TRUE : (wants[rules.indexOf(rule)] ?? TRUE),
    ]);
  const wanted = anyOf([...groupBy(rules, reachOf)].map(([reach, group]) => allOf([reach, not(canSkip(group))])));
  if (wanted === TRUE) return [...common];
  return [...common, { name: "gatehouse.dev/in-doubt", expression: anyOf([wanted, IS_PROBE]) }];
}

/** A built-in rule that never fails closed may still ride in the entry of one that does. */
function scopeOf(rule: ActiveRule, policy: FailurePolicy): string {
  return rule.variants.length === 1 ? TRUE : namespacesUnder(policy, rule);
}

/** Only what every variant would skip. The comment puts the rule's name into the API server's errors. */
function skipIfOf({ name, variants }: RuleDescription): string {
  const skipIf = allOf(variants.filter(({ mode }) => mode !== "off").map((variant) => variant.skipIf ?? FALSE));
  return skipIf === FALSE ? FALSE : `${skipIf} // ${name}`;
}

function canSkip(rules: readonly ActiveRule[]): string {
  const podRules = rules.filter(({ templatePath }) => templatePath);
  const others = rules.filter(({ templatePath }) => !templatePath);
  return allOf([canSkipPod(podRules), ...others.map(skipIfOf)]);
}

/** A template is judged as the mutators would leave its Pod, so it complies plainly only if they would leave it alone. */
function canSkipPod(rules: readonly ActiveRule[]): string {
  const [first] = rules;
  if (!first) return TRUE;
  const { templatePath = [], podMutators = [] } = first;
  // The skipIf of a mutator that is not a Pod rule may read metadata that a template lacks.
  const leavesAlone = (mutator: RuleDescription) =>
    anyOf([not(namespacesEnforcing(mutator)), mutator.templatePath ? skipIfOf(mutator) : FALSE]);
  const skips = allOf([HAS_FEW_CONTAINERS, ...rules.map(skipIfOf), ...podMutators.map(leavesAlone)]);
  if (templatePath.length === 0) return skips;
  return allOf([`object.?${templatePath.join(".?")}.hasValue()`, about(`object.${templatePath.join(".")}`, skips)]);
}

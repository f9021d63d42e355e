// An entry's matchConditions: the API server calls if any of the entry's rules may have something to say.
// They only save calls, since a replica works out each rule's scope again. So what does not fit is left out.
import { allOf, anyOf, FALSE, not, TRUE } from "../cel/compose.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { housekeepingCel, type Housekeeping } from "../engine/housekeeping.ts";
import { OPERATIONS, type Operation } from "../kube/admission-review.ts";
import type { MatchCondition } from "../rules/rule.ts";
import { groupBy, memoized } from "../support/collections.ts";
import { canBeParsed, costLeftAfter, costPerItem, isAffordable } from "./budget.ts";
import { skipOfAll } from "./compiled-skips.ts";
import type { FailurePolicy } from "./entry.ts";
import { PROBE_ANNOTATION } from "./evidence.ts";
import { namespacesUnder } from "./failure-policy.ts";
import { IS_PLAIN_TEMPLATE } from "./plain-template.ts";
import { podMeets, skipIfsOf, skipOf, skipOfPodMutator, type Skip } from "./skips.ts";

export const NEEDS_REVIEW = "gatehouse.dev/needs-review";

const IS_PROBE = `request.dryRun && (request.operation == "DELETE" ? oldObject : object).?metadata.?annotations[?"${PROBE_ANNOTATION}"].hasValue()`;

/** How many different `skipIf` texts a rule's overrides may bring, in the order in which they are tried. */
const SKIPS_PER_RULE = [64, 32, 16, 8, 4, 2, 1];

/** A skip that only smaller Pods could afford would spare few calls. */
const FEWEST_CONTAINERS = 8;

/** A rule, and CEL for the requests that reach it. */
interface Reached {
  rule: ActiveRule;
  reach: string;
}

export function conditionsFor(
  rules: readonly ActiveRule[],
  policy: FailurePolicy,
  operations: readonly Operation[],
): MatchCondition[] {
  // Conditions that every rule has stay as they were written, so that an error names the one at fault.
  const areCommon = new Set(rules.map(matchedBy)).size === 1;
  const common = areCommon ? (rules[0]?.matchConditions ?? []) : [];

  const hasOnlyConditions = ({ variants, skip, housekeeping, operations: own }: ActiveRule) =>
    !skip &&
    variants.length === 1 &&
    !variants[0]?.skipIf &&
    housekeeping === "none" &&
    own.length === operations.length;
  if (!areCommon && rules.every(hasOnlyConditions)) return wantedByAny(rules);

  const unscoped = rules.map((rule) => ({
    rule,
    reach: allOf(!rule.skip && operationsOf(rule, operations), !areCommon && matchedBy(rule)),
  }));
  // A rule with no overrides is in one entry, which for a built-in rule may have another's failure policy.
  const scoped = unscoped.map(({ rule, reach }) => ({
    rule,
    reach: allOf(reach, rule.variants.length > 1 && namespacesUnder(policy, rule)),
  }));
  // A skipped mutator is never reinvoked, and one that fails open costs no write for being called.
  const maySkip = policy === "Fail" || rules[0]?.phase !== "mutate";
  const mostTexts = maySkip
    ? Math.max(...[...rules, ...podMutatorsOf(rules)].map((rule) => skipIfsOf(rule).length))
    : 0;
  const attempts: [Reached[], number][] = [
    ...SKIPS_PER_RULE.filter((most) => most < 2 * mostTexts).map((most): [Reached[], number] => [scoped, most]),
    [unscoped, 1],
    [scoped, 0],
    [unscoped, 0],
  ];
  const skipOfCompiled = memoized((reached: Reached[]) => skipOfAll(reached.flatMap(withCompiledSkip), operations));
  for (const [reached, mostSkips] of attempts) {
    if (mostSkips > 0 && mostTexts === 0) continue;
    const compiled = skipOfCompiled(reached);
    const others = reached.filter(({ rule }) => !rule.skip);
    const ofOthers = needsReview(others, mostSkips, operations, compiled.cost);
    const needed = ofOthers && anyOf(ofOthers, not(compiled.text));
    if (needed === TRUE) break;
    const expression = needed && anyOf(needed, IS_PROBE);
    if (expression && canBeParsed(expression)) {
      return [...common, { name: NEEDS_REVIEW, expression }];
    }
  }
  return [...common];
}

const withCompiledSkip = ({ rule: { skip, operations, namespaces, housekeeping }, reach }: Reached) =>
  skip ? [{ skip, operations, namespaces, reach: allOf(reach, not(housekeepingCel(housekeeping))) }] : [];

/** A wildcard is sent any kind, and only a compiled skip is safe on them all. */
export function conditionsForWildcards(rules: readonly ActiveRule[]): MatchCondition[] {
  const reached = rules.flatMap((rule) => withCompiledSkip({ rule, reach: TRUE }));
  const needed = reached.length < rules.length ? TRUE : not(skipOfAll(reached, OPERATIONS).text);
  return needed === TRUE ? [] : [{ name: NEEDS_REVIEW, expression: anyOf(needed, IS_PROBE) }];
}

const matchedBy = ({ matchConditions }: ActiveRule) => allOf(...matchConditions.map(({ expression }) => expression));

/** A rule's probe meets the rule's own conditions, so this needs no clause for probes. */
function wantedByAny(rules: readonly ActiveRule[]): MatchCondition[] {
  const wants = new Set(rules.map(matchedBy));
  const expression = [...wants].join(" || ");
  return wants.has(TRUE) || !isAffordable(expression) ? [] : [{ name: "wanted-by-a-rule", expression }];
}

/** CEL for those of the entry's operations that the rule takes. A Pod mutator takes an update only of the spec. */
function operationsOf(rule: ActiveRule, operations: readonly Operation[]): string {
  const mutatesPodUpdates = rule.phase === "mutate" && rule.templatePath && rule.operations.includes("UPDATE");
  return allOf(
    rule.operations.length < operations.length && `request.operation in ${JSON.stringify(rule.operations)}`,
    mutatesPodUpdates && !rule.subresource && 'request.operation != "UPDATE" || object.spec != oldObject.spec',
  );
}

const podMutatorsOf = (rules: readonly ActiveRule[]) => rules.find(({ podMutators }) => podMutators)?.podMutators ?? [];

const sum = (numbers: readonly number[]) => numbers.reduce((a, b) => a + b, 0);

/** CEL for the requests on which some rule may have something to say. Undefined if it could cost too much. */
function needsReview(reached: readonly Reached[], mostSkips: number, operations: readonly Operation[], spent: number) {
  // A module's skipIf may rely on defaults that a custom workload's template lacks.
  const isCustom = reached.some(({ rule }) => rule.isCustomWorkload);
  const mostOf = (rule: ActiveRule) => (isCustom && rule.templatePath && rule.getsCopies ? 0 : mostSkips);
  const all = reached.map(({ rule, reach }) => ({ rule, reach, skip: skipOf(rule, mostOf(rule)) }));
  const mutators = podMutatorsOf(all.map(({ rule }) => rule)).map((mutator) =>
    skipOfPodMutator(mutator, mostOf(mutator)),
  );
  const sorts = groupBy(all, ({ rule }) => (operations.includes("UPDATE") ? rule.housekeeping : "none"));

  const costOf = (skips: readonly Skip[]) => sum(skips.map((skip) => skip.costPerItem));
  const skipsOf = (arePodRules: boolean) => all.filter((one) => isPodRule(one) === arePodRules).map(({ skip }) => skip);
  const reaches = [...new Set(all.map(({ reach }) => reach))];
  const costLeft = costLeftAfter(costOf(skipsOf(false)) + sum(reaches.map(costPerItem))) - spent;
  const mostContainers = Math.floor(costLeft / (costOf(skipsOf(true)) + sorts.size * costOf(mutators) || 1));
  if (mostContainers < FEWEST_CONTAINERS) return undefined;

  return anyOf(
    ...[...sorts].map(([sort, members]) => {
      const others = byReach(members.filter((one) => !isPodRule(one)));
      const needed = anyOf(
        podNeedsReview(members.filter(isPodRule), mutators, mostContainers),
        ...others.map(({ reach, skip }) => allOf(reach, not(skip))),
      );
      return allOf(needed, not(housekeepingCel(sort as Housekeeping)));
    }),
  );
}

type Skippable = Reached & { skip: Skip };

const isPodRule = ({ rule }: Reached) => rule.templatePath !== undefined;

/** Rules that the same requests reach are written together, since a reach can list a thousand namespaces. */
const byReach = (rules: readonly Skippable[]) =>
  [...groupBy(rules, ({ reach }) => reach)].map(([reach, group]) => ({
    reach,
    skip: allOf(...group.map(({ skip }) => skip.expression)),
  }));

function podNeedsReview(rules: readonly Skippable[], mutators: readonly Skip[], mostContainers: number): string {
  const templatePath = rules[0]?.rule.templatePath;
  if (!templatePath) return FALSE;
  const groups = byReach(rules);
  const complies = allOf(
    rules.some(({ rule }) => rule.isCustomWorkload) && IS_PLAIN_TEMPLATE,
    ...groups.map(({ reach, skip }) => anyOf(groups.length > 1 && not(reach), skip)),
    ...mutators.map(({ expression }) => expression),
  );
  return allOf(anyOf(...groups.map(({ reach }) => reach)), not(podMeets(templatePath, complies, mostContainers)));
}

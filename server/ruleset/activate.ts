// Joins a rule with what the Config says about it.
import { allOf, anyOf } from "../cel/compose.ts";
import type { Config } from "../config/schema.ts";
import type { ActiveRule, RuleDescription, Traits } from "../engine/active-rule.ts";
import type { Housekeeping } from "../engine/housekeeping.ts";
import { runnerFor, type RunSettings } from "../engine/run.ts";
import { canBeParsed, isAffordable } from "../entries/budget.ts";
import type { Resource } from "../kube/object.ts";
import { lookupOf } from "../rules/lookups.ts";
import { matchesOf, type ProbedMatch } from "../rules/matches.ts";
import type { MatchCondition, Rule } from "../rules/rule.ts";
import { memoized } from "../support/collections.ts";
import { UsageError } from "../support/errors.ts";
import { withWorkloads } from "./custom-workloads.ts";
import { isExcusable, knownRuleOf } from "./known-rule.ts";
import { variantsFor, variantsOf, type VariantWithOptions } from "./variants.ts";

type Conditions = readonly MatchCondition[];

const NONE: readonly never[] = [];

/** One for each kind on which the rule is ever on. It throws a UsageError that says what is wrong. */
export function activate(rule: Rule, config: Config, traits: Traits): ActiveRule[] {
  const matches = withWorkloads(rule, matchesOf(rule), config);
  const all = variantsOf(rule, knownRuleOf(rule, config, matches), config);
  const lookups = rule.lookups?.map(lookupOf) ?? NONE;
  const liveLookups = rule.liveLookups?.map(lookupOf) ?? NONE;
  return matches.flatMap((match) => {
    const { resource, subresource, operations } = match;
    const variants = variantsFor(all, resource);
    const on = variants.filter(({ mode }) => mode !== "off");
    if (on.length === 0) return [];
    const conditionsWith = memoized((options: unknown) => conditionsOf(rule, match, options, config));
    const skipIfWith = memoized((options: unknown) => skipIfOf(rule, resource, options, config));
    const matchConditions = unionOf([...new Set(on.map(({ options }) => conditionsWith(options)))]);
    const { options: _options, fetch: _fetch, subresource: _subresource, ...probe } = match.probe;
    const own: Omit<RuleDescription, keyof Traits> & Pick<Traits, "heading"> = {
      name: rule.name,
      phase: "mutate" in rule ? "mutate" : "validate",
      resource,
      subresource,
      operations,
      matchConditions: matchConditions ?? NONE,
      variants: variants.map(({ options, ...variant }) =>
        Object.assign(variant, { skipIf: variant.mode === "off" ? undefined : skipIfWith(options) }),
      ),
      templatePath: match.templatePath,
      isCustomWorkload: match.isCustomWorkload,
      lookups,
      liveLookups,
      after: ("mutate" in rule && rule.after) || NONE,
      ratchet: "validate" in rule ? rule.ratchet : undefined,
      audit: "validate" in rule && rule.audit !== false,
      excusable: isExcusable(rule),
      codes: "validate" in rule ? rule.codes : undefined,
      heading: "validate" in rule ? { severity: rule.severity, category: rule.category } : undefined,
      probe,
    };
    // With a spread, V8 would keep each rule as a hash table of several times the size.
    const description = Object.assign(own, traits, { housekeeping: housekeepingOf(rule, match, traits) });
    const settings = settingsOf(rule, match, variants, config);
    const run =
      matchConditions || traits.conditions === "advisory"
        ? runnerFor(rule, description, settings)
        : runnerByVariant(rule, description, settings, conditionsWith);
    return Object.assign(description, { run });
  });
}

function settingsOf(rule: Rule, match: ProbedMatch, variants: VariantWithOptions[], config: Config): RunSettings {
  const { resource, probe } = match;
  const options = probe.options ?? variants.findLast(({ mode }) => mode !== "off")?.options;
  return {
    config,
    options: variants.map((variant) => variant.options),
    probe: { options, fetch: probe.fetch, skipIf: (seen) => skipIfOf(rule, resource, options, seen) },
  };
}

/** Where no entry can hold the conditions, the replica evaluates those of the variant that a write falls under. */
function runnerByVariant(
  rule: Rule,
  description: RuleDescription,
  settings: RunSettings,
  conditionsWith: (options: unknown) => Conditions,
): ActiveRule["run"] {
  const runnerWith = memoized((options: unknown) =>
    runnerFor(rule, { ...description, conditions: "replica", matchConditions: conditionsWith(options) }, settings),
  );
  return (call) => runnerWith(call.probeConfig ? settings.probe.options : settings.options[call.variant])(call);
}

/** A rule with no ratchet judges every update, and a mutator is run on none once its object is being deleted. */
function housekeepingOf(rule: Rule, { subresource }: ProbedMatch, { housekeeping }: Traits): Housekeeping {
  if (subresource || housekeeping === "none") return "none";
  if ("mutate" in rule) return "finalizing";
  return rule.ratchet === false ? "none" : housekeeping;
}

/** The API server's rule for the name of a condition: that of a label's key. */
const CONDITION_NAME = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

function conditionsOf(
  rule: Rule,
  { matchConditions = NONE }: ProbedMatch,
  options: unknown,
  config: Config,
): Conditions {
  const conditions = typeof matchConditions === "function" ? matchConditions({ options, config }) : matchConditions;
  const isSound = ({ name, expression }: MatchCondition, index: number) =>
    CONDITION_NAME.test(name ?? "") &&
    typeof expression === "string" &&
    conditions.findIndex((other) => other.name === name) === index;
  if (conditions.every(isSound) && conditions.length <= 64) return conditions;
  throw new UsageError(
    `rule "${rule.name}": each of up to 64 matchConditions needs a unique name and an expression. ` +
      "A name is one word that starts and ends with a letter or a digit.",
  );
}

/**
 * Conditions can depend on options, and so differ between overrides. These match what any of them matches.
 * Undefined if they are too large for an entry.
 */
function unionOf(perOptions: readonly Conditions[]): Conditions | undefined {
  const distinct = new Set(perOptions.map((conditions) => allOf(...conditions.map(({ expression }) => expression))));
  const expression = anyOf(...distinct);
  if (distinct.size === 1) return canBeParsed(expression) ? (perOptions[0] ?? []) : undefined;
  return isAffordable(expression) ? [{ name: "wanted-by-an-override", expression }] : undefined;
}

function skipIfOf({ name, skipIf }: Rule, { kind }: Resource, options: unknown, config: Config): string | undefined {
  const expression = typeof skipIf === "function" ? skipIf({ options, config, kind }) : skipIf;
  if (expression === undefined || typeof expression === "string") return expression;
  throw new UsageError(`rule "${name}": skipIf must be a CEL expression, or a function that returns one.`);
}

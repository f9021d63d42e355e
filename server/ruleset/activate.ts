// Joins a rule with what the Config says about it.
import { z } from "zod";
import { allOf, anyOf } from "../cel/compose.ts";
import { ON_ERROR, type Config, type Mode, type OnError, type Override } from "../config/schema.ts";
import { validateSettings } from "../config/validate.ts";
import type { Where } from "../config/where.ts";
import type { ActiveRule, RuleDescription, Traits, Variant } from "../engine/active-rule.ts";
import { runnerFor } from "../engine/run.ts";
import type { Resource } from "../kube/object.ts";
import { bindingsOf, type Binding } from "../rules/matches.ts";
import type { MatchCondition, Rule } from "../rules/rule.ts";
import { TEMPLATE_PATHS, type PodKind } from "../rules/workloads.ts";
import { UsageError } from "../support/errors.ts";
import { matchesAny } from "../support/glob.ts";

interface Settings extends Variant {
  options: unknown;
}

/** One for each kind on which the rule is ever on. It throws a UsageError that says what is wrong. */
export function activate(rule: Rule, config: Config, traits: Traits): ActiveRule[] {
  const bindings = bindingsOf(rule);
  const settings = settingsOf(rule, config);
  return bindings.flatMap((binding) => {
    const { resource, subresource, operations } = binding;
    const variants = reachable(settings, resource);
    const on = variants.filter(({ mode }) => mode !== "off");
    if (on.length === 0) return [];
    const { options: _options, fetch: _fetch, subresource: _subresource, ...probe } = binding.probe;
    const description: RuleDescription = {
      ...traits,
      name: rule.name,
      phase: "mutate" in rule ? "mutate" : "validate",
      resource,
      subresource,
      operations,
      matchConditions: widest(on.map(({ options }) => conditionsOf(rule, binding, options, config))),
      variants: variants.map(({ options, ...variant }) => ({
        ...variant,
        skipIf: variant.mode === "off" ? undefined : skipIfOf(rule, resource, options, config),
      })),
      templatePath: rule.isPodRule && TEMPLATE_PATHS[resource.kind as PodKind],
      lookups: rule.lookups ?? [],
      liveLookups: rule.liveLookups ?? [],
      after: ("mutate" in rule && rule.after) || [],
      ratchet: "validate" in rule ? rule.ratchet : undefined,
      audit: "validate" in rule && rule.audit !== false,
      excusable: !("validate" in rule && rule.excusable === false),
      probe,
    };
    const probeOptions = binding.probe.options ?? on.at(-1)?.options;
    const run = runnerFor(rule, description, {
      config,
      options: variants.map(({ options }) => options),
      probe: {
        options: probeOptions,
        fetch: binding.probe.fetch,
        skipIf: (seen) => skipIfOf(rule, resource, probeOptions, seen),
      },
    });
    return { ...description, run };
  });
}

/** The overrides that name the rule, each laid over the rule's own settings, and then those. */
function settingsOf(rule: Rule, config: Config): Settings[] {
  const given = Object.hasOwn(config.rules, rule.name) ? config.rules[rule.name] : undefined;
  const isDormant = rule.optIn === true && !given;
  const { mode = isDormant ? "off" : (rule.mode ?? "enforce"), ...options } = given ?? {};
  const schema = rule.options ?? z.strictObject({});
  let onError = rule.onError ?? "refuse";
  // A rule may have an option of that name.
  if (ON_ERROR.includes(options["onError"] as OnError) && !(schema instanceof z.ZodObject && schema.shape["onError"])) {
    onError = options["onError"] as OnError;
    delete options["onError"];
  }

  const parse = (inMode: Mode, input: object, at: (string | number)[], siblings: string[] = []) =>
    inMode === "off" ? undefined : validateSettings(schema, input, () => "Config", at, siblings);
  const own = { mode, onError, options: parse(mode, options, ["rules", rule.name], ["mode"]) };
  // Only its exact name wakes an opt-in rule, so that `*` does not turn on the whole library.
  const namesRule = ({ rules }: Override) => (isDormant ? rules.includes(rule.name) : matchesAny(rules, rule.name));
  const overrides = [...config.overrides.entries()].filter(([, override]) => namesRule(override));
  return [
    ...overrides.map(([index, override]) => ({
      where: override.where,
      mode: override.mode ?? mode,
      onError: override.onError ?? onError,
      options: parse(override.mode ?? mode, { ...options, ...override.options }, ["overrides", index, "options"]),
    })),
    own,
  ];
}

/** Those that a write of this kind can match, up to the first that it must. */
function reachable(settings: readonly Settings[], { kind, namespaced }: Resource): Settings[] {
  const hasNamespace = namespaced || kind === "Namespace";
  const variants = [];
  for (const variant of settings) {
    const { kinds, ...where }: Where = variant.where ?? {};
    if (kinds?.includes(kind) === false || (!hasNamespace && (where.namespaces ?? where.namespaceLabels))) continue;
    const isLast = Object.keys(where).length === 0;
    variants.push({ ...variant, where: isLast ? undefined : where });
    if (isLast) break;
  }
  return variants;
}

/** The API server's rule for the name of a condition: that of a label's key. */
const CONDITION_NAME = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

function conditionsOf(rule: Rule, { matchConditions = [] }: Binding, options: unknown, config: Config) {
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

/** Conditions can depend on options, and so differ between overrides. A request is wanted if any of them wants it. */
function widest(perVariant: (readonly MatchCondition[])[]): readonly MatchCondition[] {
  const wants = new Set(perVariant.map((conditions) => allOf(conditions.map(({ expression }) => expression))));
  if (wants.size === 1) return perVariant[0] ?? [];
  return [{ name: "wanted-by-an-override", expression: anyOf([...wants]) }];
}

function skipIfOf({ name, skipIf }: Rule, { kind }: Resource, options: unknown, config: Config): string | undefined {
  const expression = typeof skipIf === "function" ? skipIf({ options, config, kind }) : skipIf;
  if (expression === undefined || typeof expression === "string") return expression;
  throw new UsageError(`rule "${name}": skipIf must be a CEL expression, or a function that returns one.`);
}

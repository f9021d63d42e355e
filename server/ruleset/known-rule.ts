// What is known of a rule whether it is on or off, and which of the Config's overrides name it.
import type { Config, Override } from "../config/schema.ts";
import { namesContainers } from "../config/where.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import type { Phase } from "../entries/entry.ts";
import type { Resource } from "../kube/object.ts";
import { matchesOf } from "../rules/matches.ts";
import type { Rule } from "../rules/rule.ts";
import { groupBy } from "../support/collections.ts";
import { matchesGlob } from "../support/glob.ts";

export interface KnownRule {
  name: string;
  phase: Phase;
  resources: readonly Resource[];
  codes?: readonly string[];
  /** It is off until the Config names it, and the Config's `rules` do not. */
  isDormant: boolean;
  /** A glob must not turn on the whole library, or turn off what keeps one tenant from another's hostnames. */
  needsExactName: boolean;
}

export const isExcusable = (rule: Rule) => !("validate" in rule && rule.excusable === false);

export function knownRuleOf(rule: Rule, config: Config, matches = matchesOf(rule)): KnownRule {
  const isDormant = rule.optIn === true && !Object.hasOwn(config.rules, rule.name);
  return {
    name: rule.name,
    phase: "mutate" in rule ? "mutate" : "validate",
    resources: matches.map(({ resource }) => resource),
    codes: "validate" in rule ? rule.codes : undefined,
    isDormant,
    needsExactName: isDormant || !isExcusable(rule),
  };
}

/** For policies, which are compiled straight to active rules. */
export function knownRulesAmong(active: readonly RuleDescription[]): KnownRule[] {
  return [...groupBy(active, ({ name }) => name)].map(([name, all]) => ({
    name,
    phase: all[0].phase,
    resources: all.map(({ resource }) => resource),
    isDormant: false,
    needsExactName: false,
  }));
}

/** An item of `rules` is RULE or RULE/CODE. */
export function splitItem(item: string): { pattern: string; code?: string } {
  const slash = item.indexOf("/");
  return slash < 0 ? { pattern: item } : { pattern: item.slice(0, slash), code: item.slice(slash + 1) };
}

export function isNamedIn(item: string, { name, needsExactName }: KnownRule): boolean {
  const { pattern } = splitItem(item);
  return needsExactName ? pattern === name : matchesGlob(pattern, name);
}

/** An override, as it bears on one rule. */
export interface RuleOverride extends Override {
  index: number;
  /** Undefined if it is for every code. */
  codes?: string[];
  /** It gives a mode to some violations, and leaves the rule's other settings alone. */
  isNarrow: boolean;
}

export function overridesOf(rule: KnownRule, { overrides }: Config): RuleOverride[] {
  return overrides.flatMap((override, index) => {
    const named = override.rules.filter((item) => isNamedIn(item, rule)).map((item) => splitItem(item).code);
    if (named.length === 0) return [];
    const codes = named.every((code) => code !== undefined) ? named : undefined;
    return { ...override, index, codes, isNarrow: codes !== undefined || namesContainers(override.where) };
  });
}

/** Such an override changes how the rule acts, and not what it checks. `options: {}` asks for the rule's own. */
export const leavesOptions = ({ mode, onError, options }: Override) =>
  options === undefined && mode !== "off" && (mode ?? onError) !== undefined;

export const givesOptions = ({ mode, options }: Override) => options !== undefined && mode !== "off";

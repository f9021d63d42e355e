import { createHash } from "node:crypto";
import { exemptNamespaces, type Config } from "../config/schema.ts";
import type { ActiveRule, Traits } from "../engine/active-rule.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { inOrder } from "../engine/mutators.ts";
import { SHARED_PREFIX, type Entry } from "../entries/entry.ts";
import { separatePaths, sharedPaths, targetOf, withoutDigest, type AdmissionPath } from "../entries/paths.ts";
import { kinds } from "../kube/kinds.ts";
import { resourceName, type KubeObject, type Resource } from "../kube/object.ts";
import type { Rule } from "../rules/rule.ts";
import { kindsCreatedBy } from "../rules/workloads.ts";
import { groupBy } from "../support/collections.ts";
import { UsageError } from "../support/errors.ts";
import { matchesGlob } from "../support/glob.ts";
import { didYouMean, printable } from "../support/text.ts";
import { activate } from "./activate.ts";
import { BUILT_IN, MODULE } from "./traits.ts";

export type { AdmissionPath };

export interface RuleSet {
  hash: string;
  /** Each rule that is on, once for each kind that it matches. */
  rules: readonly ActiveRule[];
  /** The same, by phase and resource: `/validate/pods`. */
  byTarget: ReadonlyMap<string, readonly ActiveRule[]>;
  /** Every path that a replica serves, in either layout. */
  paths: ReadonlyMap<string, AdmissionPath>;
  entries: Entry[];
  sharedEntries: Entry[];
  exemptNamespaces: readonly string[];
  /** The kinds that the rules look up. */
  lookups: Resource<KubeObject>[];
  /** The kinds that overrides and exceptions read. */
  scopeKinds: Resource<KubeObject>[];
}

/** Rules that have been joined with the Config. */
export interface ActivatedRules {
  /** Of every rule, whether it is on or off. */
  names: readonly string[];
  active: readonly ActiveRule[];
  /** The text that decides what they do. */
  sources: readonly string[];
}

export function activateAll(rules: readonly Rule[], config: Config, traits: Traits): ActivatedRules {
  return {
    names: rules.map(({ name }) => name),
    active: rules.flatMap((rule) => activate(rule, config, traits)),
    sources: rules.map((rule) => String("mutate" in rule ? rule["mutate"] : rule["validate"])),
  };
}

/** A rule set whose rules all run on this thread. */
export function buildRuleSet(
  builtIn: readonly Rule[],
  config: Config,
  { rules = [], sources = [] }: { rules?: readonly Rule[]; sources?: readonly string[] } = {},
): RuleSet {
  return ruleSetOf([activateAll(builtIn, config, BUILT_IN), activateAll(rules, config, MODULE)], config, sources);
}

/** Derives the admission paths from the rules and the Config, or throws a UsageError that says what is wrong. */
export function ruleSetOf(parts: readonly ActivatedRules[], config: Config, moreSources: readonly string[]): RuleSet {
  const active = parts.flatMap((part) => part.active);
  checkNames(
    parts.flatMap(({ names }) => names),
    active,
    config,
  );

  const mutators = [
    ...groupBy(
      active.filter(({ phase }) => phase === "mutate"),
      targetOf,
    ).values(),
  ].flatMap(inOrder);
  const podMutators = mutators.filter(
    (rule) =>
      targetOf(rule) === "/mutate/pods" &&
      rule.operations.includes("CREATE") &&
      rule.variants.some(({ mode }) => mode === "enforce"),
  );
  const judgesItsPods = ({ name, resource }: ActiveRule) =>
    active.some((other) => other.name === name && kindsCreatedBy(resource.kind).includes(other.resource.kind));
  const validators = active
    .filter(({ phase }) => phase === "validate")
    .map((rule) => (rule.templatePath?.length ? { ...rule, podMutators, judgesItsPods: judgesItsPods(rule) } : rule));
  const rules = [...mutators, ...validators];

  const byPath = (paths: AdmissionPath[]) => paths.toSorted((a, b) => (a.entry.path < b.entry.path ? -1 : 1));
  const [separate, shared] = [byPath(separatePaths(rules, config)), byPath(sharedPaths(rules, config))];
  const [entries, sharedEntries] = [separate.map(({ entry }) => entry), shared.map(({ entry }) => entry)];
  const sources = [...parts.flatMap((part) => part.sources), ...moreSources];
  const identity = JSON.stringify([sources, entries, { ...config, modules: [] }]);
  const readsNamespaces =
    rules.some(({ needsRights }) => needsRights) || config.overrides.some(({ where }) => where?.namespaceLabels);
  return {
    hash: createHash("sha256").update(identity).digest("hex").slice(0, 12),
    rules,
    byTarget: groupBy(rules, targetOf),
    paths: new Map([...separate, ...shared].map((path) => [path.entry.path, path])),
    entries,
    sharedEntries,
    exemptNamespaces: exemptNamespaces(config),
    lookups: distinctKinds(rules.flatMap(({ lookups }) => lookups)),
    scopeKinds: [RULE_EXCEPTIONS, ...(readsNamespaces ? [kinds.Namespace] : [])],
  };
}

export function distinctKinds<T extends Resource<KubeObject>>(all: readonly T[]): T[] {
  return [...new Map(all.map((kind) => [resourceName(kind), kind])).values()];
}

function checkNames(names: readonly string[], active: readonly ActiveRule[], config: Config): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new UsageError(`two rules are named "${printable(repeated)}". Rename one.`);
  const demand = (place: string, pattern: string) => {
    if (names.some((name) => matchesGlob(pattern, name))) return;
    throw new UsageError(printable(`${place}: there is no such rule. ${didYouMean(pattern, names)}`));
  };
  for (const name of Object.keys(config.rules)) demand(`Config: rules.${name}`, name.replaceAll("*", "?"));
  for (const [index, { rules }] of config.overrides.entries()) {
    for (const pattern of rules) demand(`Config: overrides[${index}].rules: ${pattern}`, pattern);
  }
  for (const { name, after } of active) for (const other of after) demand(`rule "${name}": after: ${other}`, other);
}

/**
 * What to run for a URL. A shared path of another rule set gets calls during a rollout, and runs every rule on its
 * resource, so that a rule which is moving between entries stays enforced.
 */
export function pathAt(ruleSet: RuleSet, url: string): AdmissionPath | undefined {
  const path = ruleSet.paths.get(url);
  if (path || !url.startsWith(SHARED_PREFIX)) return path;
  const target = withoutDigest(url).replace(SHARED_PREFIX, "/");
  const entry = ruleSet.sharedEntries.find(({ phase, probe }) => targetOf({ phase, ...probe }) === target);
  return entry && { entry, rules: ruleSet.byTarget.get(target) ?? [], siblings: [], isStandIn: true };
}

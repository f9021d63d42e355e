// The rules and the Config put together. A rule set never changes: a replica swaps one for the next.
import { createHash } from "node:crypto";
import { exemptNamespaces, type Config } from "../config/schema.ts";
import type { ActiveRule, Traits } from "../engine/active-rule.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { inOrder } from "../engine/mutators.ts";
import type { Entry } from "../entries/entry.ts";
import { layOut, type AdmissionPath } from "../entries/layout.ts";
import { targetOf } from "../entries/paths.ts";
import { layOutTenants, tenantTarget } from "../entries/tenants.ts";
import { kinds } from "../kube/kinds.ts";
import { distinctKinds, type KubeObject, type Resource } from "../kube/object.ts";
import { checkRule } from "../rules/matches.ts";
import type { Rule } from "../rules/rule.ts";
import { kindsCreatedBy } from "../rules/workloads.ts";
import { groupBy } from "../support/collections.ts";
import { activate } from "./activate.ts";
import { checkNames } from "./check-names.ts";
import { BUILT_IN, MODULE } from "./traits.ts";

export interface RuleSet {
  /** Of the build, the Config and the modules: all that only a rollout changes. */
  hash: string;
  /** Each rule that is on, once for each kind that it matches. */
  rules: readonly ActiveRule[];
  /** By phase and resource: `/validate/pods`. */
  targets: ReadonlyMap<string, Target>;
  paths: ReadonlyMap<string, AdmissionPath>;
  entries: Entry[];
  exemptNamespaces: readonly string[];
  /** The kinds that the rules of the build and the modules look up. */
  lookups: Resource<KubeObject>[];
  /** The kinds that overrides, exceptions and the defaults of templates read. */
  scopeKinds: Resource<KubeObject>[];
}

/** One phase of one resource. */
export interface Target {
  /** In the order in which they run. */
  rules: readonly ActiveRule[];
  paths: readonly AdmissionPath[];
  /** The rules as they were activated. While they stay the same, the next rule set keeps this target. */
  inputs: readonly ActiveRule[];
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
  for (const rule of rules) checkRule(rule);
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
  const layout = layoutOf(active, config);
  const sources = [...parts.flatMap((part) => part.sources), ...moreSources];
  const identity = JSON.stringify([sources, layout.entries, { ...config, modules: [] }]);
  const readsNamespaces =
    active.some(({ needsRights }) => needsRights) || config.overrides.some(({ where }) => where?.namespaceLabels);
  return {
    ...layout,
    hash: createHash("sha256").update(identity).digest("hex").slice(0, 12),
    exemptNamespaces: exemptNamespaces(config),
    lookups: distinctKinds(active.flatMap(({ lookups }) => lookups)),
    scopeKinds: [
      RULE_EXCEPTIONS,
      ...(readsNamespaces ? [kinds.Namespace] : []),
      ...(active.some(({ templatePath }) => templatePath?.length) ? [kinds.LimitRange] : []),
    ],
  };
}

/** `base` with more rules. Only the targets whose rules differ from those in `previous` are laid out again. */
export function withRules<T extends RuleSet>(base: T, more: readonly ActiveRule[], config: Config, previous = base): T {
  const own = [...base.targets].flatMap(([target, { inputs }]) => inputs.filter((rule) => targetOf(rule) === target));
  return { ...base, ...layoutOf([...own, ...more], config, previous.targets) };
}

function layoutOf(active: readonly ActiveRule[], config: Config, previous?: RuleSet["targets"]) {
  const registered = active.filter(({ onlyInAudits }) => !onlyInAudits);
  const byTarget = groupBy(registered, (rule) => (rule.tenant ? tenantTarget(rule.phase) : targetOf(rule)));
  const podMutators = inRunningOrder(byTarget.get("/mutate/pods") ?? []).filter(
    ({ operations, variants }) => operations.includes("CREATE") && variants.some(({ mode }) => mode === "enforce"),
  );
  const judged = new Set(
    active.filter(({ templatePath }) => templatePath).map(({ name, resource }) => `${name} ${resource.kind}`),
  );
  const withItsPods = (rule: ActiveRule): ActiveRule => {
    const alsoJudges = kindsCreatedBy(rule.resource.kind).filter((kind) => judged.has(`${rule.name} ${kind}`));
    return { ...rule, podMutators, alsoJudges };
  };

  const targets = new Map<string, Target>();
  for (const [target, given] of byTarget) {
    const inputs = given.some(judgesTemplates) ? [...given, ...podMutators] : given;
    const kept = previous?.get(target);
    if (kept?.inputs.length === inputs.length && kept.inputs.every((rule, index) => rule === inputs[index])) {
      targets.set(target, kept);
      continue;
    }
    const rules = inRunningOrder(given).map((rule) => (judgesTemplates(rule) ? withItsPods(rule) : rule));
    targets.set(target, { rules, paths: (rules[0]?.tenant ? layOutTenants : layOut)(rules, config), inputs });
  }

  const all = [...targets.values()];
  const paths = all.flatMap((target) => target.paths).toSorted((a, b) => (a.entry.path < b.entry.path ? -1 : 1));
  return {
    targets,
    rules: [...all.flatMap((target) => target.rules), ...active.filter(({ onlyInAudits }) => onlyInAudits)],
    paths: new Map(paths.map((path) => [path.entry.path, path])),
    entries: paths.map(({ entry }) => entry),
  };
}

const judgesTemplates = ({ phase, templatePath = [] }: ActiveRule) => phase === "validate" && templatePath.length > 0;

function inRunningOrder(rules: readonly ActiveRule[]): readonly ActiveRule[] {
  if (rules[0]?.phase !== "mutate") return rules;
  return [...inOrder(rules.filter(({ once }) => !once)), ...rules.filter(({ once }) => once)];
}

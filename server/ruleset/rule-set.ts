// The rules and the Config put together. A rule set never changes: a replica swaps one for the next.
import { createHash } from "node:crypto";
import { exemptNamespaces, type Config } from "../config/schema.ts";
import { namesRoles } from "../config/where.ts";
import type { ActiveRule, Traits } from "../engine/active-rule.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import type { Entry } from "../entries/entry.ts";
import type { AdmissionPath } from "../entries/layout.ts";
import { targetOf } from "../entries/paths.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject, Resource } from "../kube/object.ts";
import { BINDING_KINDS } from "../kube/roles.ts";
import { distinctLookups, type Lookup } from "../rules/lookups.ts";
import { checkRule } from "../rules/matches.ts";
import type { Rule } from "../rules/rule.ts";
import { atOnce, type Steps } from "../support/steps.ts";
import { activate } from "./activate.ts";
import { checkNames } from "./check-names.ts";
import { knownRuleOf, type KnownRule } from "./known-rule.ts";
import { layOutTargets, type Target } from "./targets.ts";
import { BUILT_IN, MODULE } from "./traits.ts";

export interface RuleSet {
  /** Of the build, the Config and the modules: all that only a rollout changes. */
  hash: string;
  /** The rules of the build and the modules, whether they are on or off. */
  known: readonly KnownRule[];
  /** Each rule that is on, once for each kind that it matches. */
  rules: readonly ActiveRule[];
  /** By phase and resource: `/validate/pods`. */
  targets: ReadonlyMap<string, Target>;
  paths: ReadonlyMap<string, AdmissionPath>;
  entries: Entry[];
  exemptNamespaces: readonly string[];
  /** What the rules of the build and the modules look up. */
  lookups: Lookup[];
  /** The kinds that overrides, exceptions and the defaults of templates read. */
  scopeKinds: Resource<KubeObject>[];
}

/** Rules that have been joined with the Config. */
export interface ActivatedRules {
  /** Every rule, whether it is on or off. */
  known: readonly KnownRule[];
  active: readonly ActiveRule[];
  /** The text that decides what they do. */
  sources: readonly string[];
}

export function activateAll(rules: readonly Rule[], config: Config, traits: Traits): ActivatedRules {
  for (const rule of rules) checkRule(rule);
  return {
    known: rules.map((rule) => knownRuleOf(rule, config)),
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
  const known = parts.flatMap((part) => part.known);
  checkNames(known, active, config);
  const layout = atOnce(layOutTargets(active, config));
  const sources = [...parts.flatMap((part) => part.sources), ...moreSources];
  const identity = JSON.stringify([sources, layout.entries, { ...config, modules: [], source: undefined }]);
  const readsNamespaces =
    active.some(({ needsRights }) => needsRights) || config.overrides.some(({ where }) => where?.namespaceLabels);
  return {
    ...layout,
    known,
    hash: createHash("sha256").update(withoutTemporaryPaths(identity, config)).digest("hex").slice(0, 12),
    exemptNamespaces: exemptNamespaces(config),
    lookups: distinctLookups(active.flatMap(({ lookups }) => lookups)),
    scopeKinds: [
      RULE_EXCEPTIONS,
      ...(readsNamespaces ? [kinds.Namespace] : []),
      ...(config.overrides.some(({ where }) => namesRoles(where)) ? BINDING_KINDS : []),
      ...(active.some(({ templatePath }) => templatePath?.length) ? [kinds.LimitRange] : []),
    ],
  };
}

/** Each process unpacks Helm values into a folder of its own. */
function withoutTemporaryPaths(json: string, { source }: Config): string {
  return source?.unpackedIn ? json.replaceAll(JSON.stringify(source.unpackedIn).slice(1, -1), "") : json;
}

/** `base` with more rules. Only the targets whose rules differ from those in `previous` are laid out again. */
export function* addRules<T extends RuleSet>(
  base: T,
  more: readonly ActiveRule[],
  config: Config,
  previous = base,
): Steps<T> {
  const own = [...base.targets].flatMap(([target, { inputs }]) => inputs.filter((rule) => targetOf(rule) === target));
  return { ...base, ...(yield* layOutTargets([...own, ...more], config, previous.targets)) };
}

export const withRules = <T extends RuleSet>(base: T, more: readonly ActiveRule[], config: Config, previous = base) =>
  atOnce(addRules(base, more, config, previous));

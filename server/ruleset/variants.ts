// The settings that a rule can have: those of each override that names it, and then its own.
import { MODES, strictestOf, type Config, type Mode } from "../config/schema.ts";
import { placeIn } from "../config/source.ts";
import type { Where } from "../config/where.ts";
import type { NarrowOverride, Variant } from "../engine/active-rule.ts";
import type { Resource } from "../kube/object.ts";
import type { Rule } from "../rules/rule.ts";
import { UsageError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { givesOptions, leavesOptions, overridesOf, type KnownRule, type RuleOverride } from "./known-rule.ts";
import { ownSettingsOf } from "./own-settings.ts";
import { intendedKind, kindsCovering } from "./where-kinds.ts";
import { both, type Condition } from "./where-sets.ts";

export interface VariantWithOptions extends Variant {
  /** Variants with equal options share one object, so that what follows from them is worked out once. */
  options: unknown;
}

/** Some of an override's writes, with the override that gives their options. */
interface Layered extends Condition {
  optionsFrom?: RuleOverride;
}

/** In the order in which they are tried. A write has the first that it matches. */
export function variantsOf(rule: Rule, known: KnownRule, config: Config): VariantWithOptions[] {
  const own = ownSettingsOf(rule, known, config);
  const overrides = overridesOf(known, config);
  for (const override of overrides) checkKinds(override, known.resources, config);
  const whole = overrides.filter(({ isNarrow }) => !isNarrow);
  const narrow = overrides
    .filter(({ isNarrow }) => isNarrow && known.phase === "validate")
    .map(({ index, where, codes, mode = own.mode }): NarrowOverride => ({ index, where, codes, mode }));
  const givers = whole.filter(givesOptions);

  const variants: VariantWithOptions[] = [];
  for (const override of [...whole, undefined]) {
    // An earlier override that gives a mode gives it to every code and container.
    const ahead = narrow.filter(({ index }) => !override?.mode || index < override.index);
    for (const { optionsFrom, ...condition } of override ? withOptions(override, givers) : [{} as Layered]) {
      for (const variant of withNarrow(condition, override?.mode ?? own.mode, ahead)) {
        const { options, json } = variant.mode === "off" ? NO_OPTIONS : own.optionsWith(optionsFrom);
        const origin = { override: override?.index, optionsFrom: optionsFrom?.index, options: json };
        variants.push({ ...variant, onError: override?.onError ?? own.onError, options, origin });
      }
      if (variants.length > whole.length + MOST_PAIRS) throw tooManyPairs(rule, config);
    }
  }
  return variants;
}

/** Each pair of overrides that may meet in a write takes a variant, and this many take some 50 MB for a Pod rule. */
const MOST_PAIRS = 5000;

function tooManyPairs({ name }: Rule, config: Config): UsageError {
  const cause = `more than ${MOST_PAIRS} pairs of them can match one write for the rule "${name}"`;
  const remedy = 'List the namespaces that share a mode in one override, or give each "options: {}".';
  return new UsageError(printable(`${placeIn(config, ["overrides"])}: ${cause}. ${remedy}`));
}

const NO_OPTIONS = { options: undefined, json: undefined };

/** One that leaves the options alone takes those of the next override that matches the write and has some. */
function withOptions(override: RuleOverride, givers: readonly RuleOverride[]): Layered[] {
  const alone = { where: override.where };
  if (!leavesOptions(override)) return [{ ...alone, optionsFrom: override.options && override }];
  const layers = [];
  for (const optionsFrom of givers) {
    const shared = optionsFrom.index > override.index && both(alone, optionsFrom.where);
    if (shared) layers.push({ ...shared, optionsFrom });
    if (shared === alone) return layers;
  }
  return [...layers, alone];
}

/** Where a narrow override is stricter than the rest, the rule must run, and fail, as if all of it were that strict. */
function withNarrow(condition: Condition, others: Mode, candidates: readonly NarrowOverride[]) {
  const overrides = candidates.filter(({ where }) => both(condition, where));
  if (overrides.length === 0) return [{ ...condition, mode: others }];
  const narrow = { overrides, others };
  const variants = [];
  for (const mode of MODES.filter((one) => strictestOf([one, others]) !== others)) {
    for (const { where } of overrides.filter((override) => override.mode === mode)) {
      const shared = both(condition, where);
      variants.push({ ...shared, mode, narrow });
      if (shared === condition) return variants;
    }
  }
  return [...variants, { ...condition, mode: others, narrow }];
}

/** An override may list kinds that only other rules judge, so only a wrong way to write one of this rule's is certain. */
function checkKinds({ where, index }: RuleOverride, resources: readonly Resource[], config: Config): void {
  for (const kind of where?.kinds ?? []) {
    const intended = intendedKind(kind, resources);
    if (intended === undefined || intended === kind) continue;
    const place = `${placeIn(config, ["overrides", index, "where", "kinds"])}: ${kind}`;
    throw new UsageError(printable(`${place}: there is no such kind. Did you mean "${intended}"?`));
  }
}

/** Drops the variants that no write of this kind can match, and those behind one that every such write matches. */
export function variantsFor(all: readonly VariantWithOptions[], resource: Resource): VariantWithOptions[] {
  const variants = [];
  for (const variant of all) {
    const [where, ...others] = [variant.where, ...(variant.also ?? [])].map((one) => leftToMatch(one, resource));
    if (!where || !others.every((one) => one !== undefined)) continue;
    const also = others.filter(hasKeys);
    variants.push({ ...variant, where: hasKeys(where) ? where : undefined, also: also.length > 0 ? also : undefined });
    if (!hasKeys(where) && also.length === 0) break;
  }
  return variants;
}

const hasKeys = (where: Where) => Object.keys(where).length > 0;

/** What a write of this kind must still match. Undefined if none can. */
export function leftToMatch({ kinds, ...rest }: Where = {}, { kind, namespaced }: Resource): Where | undefined {
  if (kinds && !kindsCovering(kind).some((one) => kinds.includes(one))) return undefined;
  if (!namespaced && kind !== "Namespace" && (rest.namespaces ?? rest.namespaceLabels)) return undefined;
  // `kinds` stays wherever it decides whether, or whose, names and labels count.
  const isSettled = !kinds || (kinds.includes(kind) && !rest.names && !rest.labels);
  return isSettled ? rest : { kinds, ...rest };
}

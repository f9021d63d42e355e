// Finds the overrides that can never match. It is silent wherever it cannot be sure.
import { isExempt, type Config } from "../config/schema.ts";
import { placeIn } from "../config/source.ts";
import type { Where } from "../config/where.ts";
import { memoized } from "../support/collections.ts";
import { isGlob, matchesGlob } from "../support/glob.ts";
import { didYouMean, isSlipOf } from "../support/text.ts";
import { givesOptions, isNamedIn, leavesOptions, overridesOf, splitItem } from "./known-rule.ts";
import type { KnownRule, RuleOverride } from "./known-rule.ts";
import { leftToMatch } from "./variants.ts";
import { both, contradicts, covers } from "./where-sets.ts";

/** Each starts with its place. `hasPolicies` says that a glob may also name rules that are not known yet. */
export function deadOverrides(known: readonly KnownRule[], config: Config, hasPolicies: boolean): string[] {
  const overridesFor = memoized((rule: KnownRule) => overridesOf(rule, config));
  const policyFor = memoized(anyPolicy);

  /** Undefined if it can match for any of the rules that the item names. */
  function problemWith(item: string, index: number): string | undefined {
    const { pattern, code } = splitItem(item);
    const meant = policyRulesMeantBy(pattern, known);
    if (meant.length > 0) return `names no rule of the policies that were read. ${didYouMean(pattern, meant)}`;
    const mayNamePolicy = pattern.includes(":") || (hasPolicies && isGlob(pattern));
    let first: string | undefined;
    for (const rule of [
      ...known.filter((one) => isNamedIn(item, one)),
      ...(mayNamePolicy ? [policyFor(pattern)] : []),
    ]) {
      const earlier = overridesFor(rule).filter((override) => override.index <= index);
      const own = { ...(earlier.pop() as RuleOverride), codes: code === undefined ? undefined : [code] };
      const problem = problemOf(own, earlier, rule, config);
      if (!problem) return undefined;
      first ??= problem;
    }
    return first ?? "can never match: a glob reaches no library rule that `rules` leaves out. Name the rule exactly";
  }

  return config.overrides.flatMap(({ rules: items }, index) => {
    const problems = items.map((item) => problemWith(item, index));
    const place = placeIn(config, ["overrides", index]);
    if (new Set(problems).size === 1) return problems[0] ? sentence(`${place} ${problems[0]}`) : [];
    return problems.flatMap((problem, at) => (problem ? sentence(`${place}, for ${items[at]}, ${problem}`) : []));
  });
}

const sentence = (text: string) => (/[.?]$/.test(text) ? text : `${text}.`);

/** Empty unless it names no rule, and is close to a known policy's. Any other policy may be applied later. */
function policyRulesMeantBy(pattern: string, known: readonly KnownRule[]): string[] {
  const policyOf = (name: string) => name.split(":")[0];
  const names = known.map(({ name }) => name).filter((name) => name.includes(":"));
  if (!pattern.includes(":") || names.some((name) => matchesGlob(pattern, name))) return [];
  return names.filter((name) => policyOf(name) === policyOf(pattern) || isSlipOf(pattern, name));
}

/** It has the pattern for its name, so another pattern names it only if that one names all that this one does. */
function anyPolicy(name: string): KnownRule {
  return { name, phase: "validate", resources: [], isDormant: false, needsExactName: false };
}

function problemOf(
  own: RuleOverride,
  all: readonly RuleOverride[],
  rule: KnownRule,
  config: Config,
): string | undefined {
  const { where = {}, isNarrow } = own;
  if (isNarrow && rule.phase === "mutate") return "can never match: a mutator has no mode for a code or a container";
  if ([where.labels, where.namespaceLabels].some((selector) => contradicts(selector, selector))) {
    return "can never match: its selector contradicts itself";
  }
  if (rule.resources.length > 0 && !rule.resources.some((resource) => leftToMatch(where, resource))) {
    return "can never match: its rules judge no such kind, or none that is in a namespace. Correct its where";
  }
  const namespaces = where.namespaces?.filter((one) => !isExempt(config, one));
  if (namespaces?.length === 0) return "can never match: no rule runs in an exempt namespace. Remove it";

  const parts = namespaces?.map((one) => ({ ...where, namespaces: [one] })) ?? [where];
  const hiders = (mayHide: (earlier: RuleOverride) => boolean) => hidersOf(parts, all.filter(mayHide));
  // The writes of an override with no mode never come to a later one's mode, and so are left to the narrow ones.
  const modeless = all.find((one) => !one.isNarrow && !one.mode && reaches(one, where))?.index ?? Infinity;
  const first = hiders((earlier) =>
    isNarrow ? hidesNarrow(earlier, own) && (earlier.isNarrow || earlier.index < modeless) : !earlier.isNarrow,
  );
  if (!first) return undefined;
  const isLeftTo = (part: Where) => all.some((one) => leavesOptions(one) && !one.isNarrow && reaches(one, part));
  const lendsOptions = givesOptions(own) && parts.some(isLeftTo) && !hiders(givesOptions);
  if (!lendsOptions) return `can never match: ${first} first, and takes all of its writes. Move it up, or remove it`;
  return (own.mode ?? own.onError) && `only gives its options: ${first} first, and decides the mode. Move it up`;
}

const hidesNarrow = ({ mode, codes }: RuleOverride, own: RuleOverride) =>
  mode !== undefined && (!codes || (own.codes?.every((code) => codes.includes(code)) ?? false));

const reaches = ({ where }: RuleOverride, part: Where) => both({ where }, part) !== undefined;

/** Such as "overrides[0] comes", if those together take every part. */
function hidersOf(parts: readonly Where[], earlier: readonly RuleOverride[]): string | undefined {
  const found = new Set(parts.map((part) => earlier.find(({ where }) => covers(where, part))));
  if (found.has(undefined)) return undefined;
  return `${[...found].map((one) => `overrides[${one?.index}]`).join(" or ")} comes`;
}

import type { Config } from "../config/schema.ts";
import { placeIn, sourceOf } from "../config/source.ts";
import { namesContainers, type Where } from "../config/where.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { kinds } from "../kube/kinds.ts";
import { UsageError } from "../support/errors.ts";
import { matchesGlob } from "../support/glob.ts";
import { didYouMean, isSlipOf, printable } from "../support/text.ts";
import { splitItem, type KnownRule } from "./known-rule.ts";

/** Throws unless each rule has a name of its own, and each name that the Config or an `after` uses is a rule's. */
export function checkNames(known: readonly KnownRule[], active: readonly ActiveRule[], config: Config): void {
  const names = known.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new UsageError(`two rules are named "${printable(repeated)}". Rename one.`);
  const demand = (place: string, pattern: string) => {
    // With a colon it names a policy's rule, which may be applied later.
    if (pattern.includes(":") || names.some((name) => matchesGlob(pattern, name))) return;
    throw new UsageError(printable(`${place}: there is no such rule. ${didYouMean(pattern, names)}`));
  };
  for (const name of Object.keys(config.rules))
    demand(`${sourceOf(config, ["rules", name])}: rules.${name}`, name.replaceAll("*", "?"));
  for (const [index, { rules, where }] of config.overrides.entries()) {
    for (const item of rules) {
      const place = `${placeIn(config, ["overrides", index, "rules"])}: ${item}`;
      const { pattern, code } = splitItem(item);
      demand(place, pattern);
      const rule = known.find(({ name }) => name === pattern);
      const problem = rule && problemWithPart(rule, code, where);
      if (problem) throw new UsageError(printable(`${place}: ${problem}`));
    }
  }
  for (const { name, after } of active) for (const other of after) demand(`rule "${name}": after: ${other}`, other);
  checkKinds(active, config);
}

function problemWithPart({ phase, codes }: KnownRule, code?: string, where?: Where): string | undefined {
  if (phase === "mutate" && (code !== undefined || namesContainers(where))) {
    return "a mutator has one mode for the whole write. Leave out the code, containers and images.";
  }
  if (code === undefined || !codes || codes.includes(code)) return undefined;
  return `the rule has no such code. ${didYouMean(code, codes)}`;
}

/** An override may list a kind that no rule judges yet, so only a slip in a known kind is refused. */
function checkKinds(active: readonly ActiveRule[], config: Config): void {
  const known = new Set([...Object.keys(kinds), ...active.map(({ resource }) => resource.kind)]);
  for (const [index, { where }] of config.overrides.entries()) {
    for (const kind of where?.kinds ?? []) {
      const meant = !known.has(kind) && [...known].find((one) => isSlipOf(kind, one));
      const place = `${placeIn(config, ["overrides", index, "where", "kinds"])}: ${kind}`;
      if (meant) throw new UsageError(printable(`${place}: there is no such kind. Did you mean "${meant}"?`));
    }
  }
}

import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { UsageError } from "../support/errors.ts";
import { matchesGlob } from "../support/glob.ts";
import { didYouMean, printable } from "../support/text.ts";

/** Throws unless each rule has a name of its own, and each name that the Config or an `after` uses is a rule's. */
export function checkNames(names: readonly string[], active: readonly ActiveRule[], config: Config): void {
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

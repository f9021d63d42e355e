import type { Config } from "../config/schema.ts";
import type { ActiveRule } from "../engine/active-rule.ts";
import { kinds } from "../kube/kinds.ts";
import { UsageError } from "../support/errors.ts";
import { matchesGlob } from "../support/glob.ts";
import { didYouMean, isSlipOf, printable } from "../support/text.ts";

/** Throws unless each rule has a name of its own, and each name that the Config or an `after` uses is a rule's. */
export function checkNames(names: readonly string[], active: readonly ActiveRule[], config: Config): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new UsageError(`two rules are named "${printable(repeated)}". Rename one.`);
  const demand = (place: string, pattern: string) => {
    // With a colon it names a policy's rule, which may be applied later.
    if (pattern.includes(":") || names.some((name) => matchesGlob(pattern, name))) return;
    throw new UsageError(printable(`${place}: there is no such rule. ${didYouMean(pattern, names)}`));
  };
  for (const name of Object.keys(config.rules)) demand(`Config: rules.${name}`, name.replaceAll("*", "?"));
  for (const [index, { rules }] of config.overrides.entries()) {
    for (const pattern of rules) demand(`Config: overrides[${index}].rules: ${pattern}`, pattern);
  }
  for (const { name, after } of active) for (const other of after) demand(`rule "${name}": after: ${other}`, other);
  checkKinds(active, config);
}

/** An override may list a kind that no rule judges yet, so only a slip in a known kind is refused. */
function checkKinds(active: readonly ActiveRule[], { overrides }: Config): void {
  const known = new Set([...Object.keys(kinds), ...active.map(({ resource }) => resource.kind)]);
  for (const [index, { where }] of overrides.entries()) {
    for (const kind of where?.kinds ?? []) {
      const meant = !known.has(kind) && [...known].find((one) => isSlipOf(kind, one));
      const place = `Config: overrides[${index}].where.kinds: ${kind}`;
      if (meant) throw new UsageError(printable(`${place}: there is no such kind. Did you mean "${meant}"?`));
    }
  }
}

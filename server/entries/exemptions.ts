// How an entry leaves out the exempt namespaces. A selector takes only names, so the globs need a condition.
import { exemptNamespaces, type Config } from "../config/schema.ts";
import { NAME_LABEL } from "../kube/matching.ts";
import type { MatchCondition } from "../rules/rule.ts";
import { isGlob } from "../support/glob.ts";
import { namespaceFits } from "./namespaces.ts";

export function exemptByName(config: Config) {
  return {
    key: NAME_LABEL,
    operator: "NotIn" as const,
    values: exemptNamespaces(config).filter((one) => !isGlob(one)),
  };
}

export function exemptByGlob(config: Config): MatchCondition[] {
  const globs = exemptNamespaces(config).filter(isGlob);
  const expression = `!has(request.namespace) || !${namespaceFits(globs)}`;
  return globs.length > 0 ? [{ name: "gatehouse.dev/not-exempt", expression }] : [];
}

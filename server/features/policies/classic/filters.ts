// The filters of a `match` or an `exclude`, whether it has `any`, `all` or the older single one.
import type { Path } from "../../../manifests/yaml.ts";
import type { Filter, Match, Rule } from "./schema.ts";

/** Each filter, with its path below the `match` or the `exclude`. */
export function filtersOf(match: Match | undefined): [Filter, Path][] {
  const list = match?.any?.length ? "any" : "all";
  const listed = (match?.[list] ?? []).map((filter, index): [Filter, Path] => [filter, [list, index]]);
  return listed.length > 0 || !match ? listed : [[match, []]];
}

export const namesUsers = ({ subjects, roles, clusterRoles }: Filter) =>
  Boolean(subjects?.length || roles?.length || clusterRoles?.length);

export const kindsIn = (match: Match | undefined) =>
  filtersOf(match).flatMap(([{ resources }]) => resources?.kinds ?? []);

/** Globs for the only namespaces that it can match. Undefined if it may match any. */
export function namespacesIn(match: Match): string[] | undefined {
  const lists = filtersOf(match).map(([{ resources }]) => resources?.namespaces ?? []);
  // A glob has no `?`.
  const isGlobs = (list: string[]) => list.length > 0 && !list.some((pattern) => pattern.includes("?"));
  if (!match.any?.length) return lists.find(isGlobs);
  return lists.every(isGlobs) ? lists.flat() : undefined;
}

/** Whether a rule, or an exception, depends on who writes. */
export function readsUser(rule: Pick<Rule, "match" | "exclude" | "validate">): boolean {
  const text = JSON.stringify({ ...rule, validate: { ...rule.validate, message: undefined } });
  return (
    /request\.(userInfo|roles|clusterRoles)\b|\{\{[^{}]*(?<![.\w])serviceAccountName/.test(text) ||
    [...filtersOf(rule.match), ...filtersOf(rule.exclude)].some(([filter]) => namesUsers(filter))
  );
}

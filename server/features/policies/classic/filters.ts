// The filters of a `match` or an `exclude`, whether it has `any`, `all` or the older single one.
import type { Path } from "../../../manifests/yaml.ts";
import type { Filter, Match } from "./schema.ts";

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

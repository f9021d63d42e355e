// Which writes the API server must send for a rule's `match`.
import { ANY } from "../../../entries/wildcard.ts";
import type { Operation } from "../../../kube/admission-review.ts";
import type { Resource } from "../../../kube/object.ts";
import type { ResourceRule } from "../cel/schemas.ts";
import { filtersOf, kindsIn } from "./filters.ts";
import { EPHEMERAL_CONTAINERS, parseKindSelector, selectsKind, type KindSelector } from "./kind-selectors.ts";
import type { Match, Resources } from "./schema.ts";
import { hasWildcard, matchesWildcard } from "./wildcard.ts";

/** `possible` are the operations on which the rule can act. */
export function resourceRulesOf(
  match: Match,
  possible: readonly Operation[],
  served: readonly Resource[],
): ResourceRule[] {
  const filters = filtersOf(match).map(([{ resources = {} }]) => resources);
  const allows = ({ operations = [] }: Resources, one: Operation) =>
    operations.length === 0 || operations.includes(one);
  // A filter with no kinds applies to the kinds of the other filters, since Kyverno's webhook is sent only those.
  const forAnyKind = possible.filter((one) => filters.some((filter) => !filter.kinds?.length && allows(filter, one)));
  const byAll = possible.filter((one) => filters.every((filter) => allows(filter, one)));
  return filters.flatMap((filter) => {
    const { kinds = [] } = filter;
    const operations = match.any?.length
      ? possible.filter((one) => allows(filter, one) || forAnyKind.includes(one))
      : byAll;
    return kinds.flatMap((text) => parseKindSelector(text) ?? []).flatMap((one) => rulesFor(one, operations, served));
  });
}

/** The index of the first match with which they name too many resources, or -1. It bounds the work of compiling. */
export function firstPastLimit(matches: readonly Match[], served: readonly Resource[], most: number): number {
  let left = most;
  const isPast = (text: string) => {
    const selector = parseKindSelector(text);
    left -= (selector && rulesFor(selector, ["CREATE"], served).length) || 1;
    return left < 0;
  };
  return matches.findIndex((match) => kindsIn(match).some(isPast));
}

/** The entries of `kinds` that name nothing which is served. */
export function unservedIn(match: Match, served: readonly Resource[]): string[] {
  const isServed = (selector?: KindSelector) => selector && rulesFor(selector, ["CREATE"], served).length > 0;
  return kindsIn(match).filter((text) => !isServed(parseKindSelector(text)));
}

/** The groups and resources that the match names. A kind that is a wildcard, or not served yet, counts as any resource. */
export function namedBy(match: Match, served: readonly Resource[]): Pick<ResourceRule, "apiGroups" | "resources">[] {
  const selectors = kindsIn(match).flatMap((text) => parseKindSelector(text) ?? []);
  return selectors.flatMap((selector) => {
    const rules = hasWildcard(selector.kind) ? [] : rulesFor(selector, ["CREATE"], served);
    return rules.length > 0
      ? rules
      : { apiGroups: [hasWildcard(selector.group) ? ANY : selector.group], resources: [ANY] };
  });
}

function rulesFor(selector: KindSelector, wanted: Operation[], served: readonly Resource[]): ResourceRule[] {
  const { group, version, kind, subresource } = selector;
  const suffix = subresource && `/${hasWildcard(subresource) ? ANY : subresource}`;
  const operations = wanted.filter((operation) => subresource || operation !== "CONNECT");
  if (kind === ANY && (group === ANY || !hasWildcard(group))) {
    return [{ apiGroups: [group], apiVersions: [ANY], resources: [`${ANY}${suffix}`], operations }];
  }
  return served.flatMap((resource): ResourceRule[] => {
    const apiVersions = selectsKind(selector, resource)
      ? resource.versions.filter((one) => matchesWildcard(version, one))
      : [];
    if (apiVersions.length === 0) return [];
    const rule = { apiGroups: [resource.group], apiVersions, resources: [`${resource.plural}${suffix}`], operations };
    if (suffix || resource.kind !== "Pod" || resource.group !== "" || !operations.includes("UPDATE")) return [rule];
    return [rule, { ...rule, resources: [`pods/${EPHEMERAL_CONTAINERS}`], operations: ["UPDATE"] }];
  });
}

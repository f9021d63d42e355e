// What a policy's matches become in a cluster.
import { covers, isWildcard } from "../../../entries/wildcard.ts";
import type { Discovery, Served } from "../../../kube/discovery.ts";
import { resourceName } from "../../../kube/object.ts";
import { operationsOf } from "../../../rules/matches.ts";
import type { Match } from "../../../rules/rule.ts";
import { groupBy } from "../../../support/collections.ts";
import { fieldsOf, listOf, valueAt } from "../../../support/json.ts";
import { POLICY_EXCEPTIONS } from "../kinds.ts";

/** By API group. */
const UNMATCHABLE: Record<string, string> = {
  "coordination.k8s.io": "leases, on which node heartbeats and leader elections depend",
  "admissionregistration.k8s.io": "the kinds of admissionregistration.k8s.io, which no webhook is sent",
  "authentication.k8s.io": "reviews of tokens, which any request may wait for",
  "authorization.k8s.io": "reviews of access, which any request may wait for",
};

const POLICY_GROUPS = [POLICY_EXCEPTIONS.group, "kyverno.io"];

/** Why the spec's resource rules name a group that no policy may match, for each such group. */
export function unmatchableIn(spec: unknown): string[] {
  const rules = listOf(valueAt(spec, ["matchConstraints", "resourceRules"]));
  const named = new Set(rules.flatMap((rule) => listOf(fieldsOf(rule)["apiGroups"])));
  return Object.entries(UNMATCHABLE).flatMap(([group, why]) =>
    named.has(group) ? `A policy cannot match ${why}.` : [],
  );
}

export const isOnPolicies = ({ resource }: Match) => POLICY_GROUPS.includes(resource.group);

/** Whether it would stand between a policy and its deletion or its status. */
export const guardsPolicies = (match: Match) =>
  isOnPolicies(match) && (match.subresource !== undefined || operationsOf(match).includes("DELETE"));

/** What is left of a match that may be registered. */
export function registrable(match: Match): Match[] {
  if (Object.hasOwn(UNMATCHABLE, match.resource.group)) return [];
  if (!guardsPolicies(match)) return [match];
  const operations = operationsOf(match).filter((operation) => operation !== "DELETE");
  return match.subresource || operations.length === 0 ? [] : [{ ...match, operations }];
}

type Api = Pick<Discovery, "served" | "find">;

/** One match for each served resource that the matches reach and that is wanted, at its preferred version. */
export function spelledOut(matches: readonly Match[], api: Api, isWanted: (served: Served) => boolean): Match[] {
  const isReached = (match: Match, served: Served) =>
    isWildcard(match)
      ? covers(match, served)
      : resourceName(match.resource) === resourceName(served.resource) && match.subresource === served.subresource;
  const byPlural = groupBy(matches, (match) => (isWildcard(match) ? "*" : match.resource.plural));
  return api.served.flatMap((served) => {
    const { resource, subresource } = served;
    const candidates = [...(byPlural.get("*") ?? []), ...(byPlural.get(resource.plural) ?? [])];
    const reaching = candidates.filter((match) => isReached(match, served));
    if (reaching.length === 0 || !isWanted(served)) return [];
    if (api.find(resource.group, resource.plural)?.versions[0] !== resource.versions[0]) return [];
    return { resource, subresource, operations: [...new Set(reaching.flatMap(operationsOf))] };
  });
}

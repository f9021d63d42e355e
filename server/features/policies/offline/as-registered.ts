// Gives a policy from a file the entries that it would have in a cluster, so that `explain` can speak of an outage.
import { covers, isWildcard } from "../../../entries/wildcard.ts";
import type { Resource } from "../../../kube/object.ts";
import type { Match } from "../../../rules/rule.ts";
import type { activatePolicy } from "../activate.ts";
import { registrable } from "../cluster/matches.ts";
import { isKubernetesOwn } from "../kinds.ts";
import { activateWithSkips } from "../skips/activate.ts";

export const activateAsRegistered: typeof activatePolicy = (policy, config, around, traits) => {
  const served = (around.lookups ?? []) as Resource[];
  const inOwnNamespace = (match: Match): Match[] => {
    const resources = isWildcard(match) ? served.filter((resource) => covers(match, { resource })) : [match.resource];
    const subresource = isWildcard(match) ? undefined : match.subresource;
    return resources
      .filter(({ namespaced }) => namespaced)
      .map((resource) => ({ resource, subresource, operations: match.operations }));
  };
  const rules = policy.rules.map((rule) => ({
    ...rule,
    match: (policy.namespace ? rule.match.flatMap(inOwnNamespace) : rule.match).flatMap(registrable),
  }));
  const own = isKubernetesOwn(policy) ? ({ onlyInAudits: true } as const) : { tenant: policy.namespace };
  return activateWithSkips({ ...policy, rules }, config, around, { ...traits, ...own });
};

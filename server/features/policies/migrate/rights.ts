// The rights that a policy needs, as the chart takes them.
import { ANY } from "../../../entries/wildcard.ts";
import { splitApiVersion } from "../../../kube/object.ts";
import { rightTo, type PolicyRule as RbacRule } from "../../../ruleset/rights.ts";
import { groupBy } from "../../../support/collections.ts";
import { rightsNeeded } from "../../generation/rights.ts";
import { scopeOf } from "../cluster/rights.ts";
import type { Kinds } from "../cluster/world.ts";
import type { Policy } from "../policy.ts";
import type { Rights } from "./plan.ts";

export function rightsOf(policy: Policy, api: Kinds): Rights {
  const lookups = policy.reads.lookups.map((read) => {
    const { verb, apiVersion, resource: plural = ANY } = read;
    const group = apiVersion === undefined ? ANY : splitApiVersion(apiVersion).group;
    const isCached = !policy.namespace && verb !== "create" && plural !== "secrets";
    const place = { ...read, namespace: policy.namespace ?? read.namespace };
    const scope = scopeOf(place, api.find(group, plural)?.namespaced);
    return rightTo(isCached ? ["get", "list", "watch"] : [verb], { group, plural, scope });
  });
  const audits = policy.rules
    .flatMap(({ audit, phase, match }) => (audit && phase === "validate" ? match : []))
    .filter(({ subresource, operations }) => !subresource && (operations?.includes("CREATE") ?? true))
    .map(({ resource }) => rightTo(["list"], resource));
  return { lookups: merged(lookups), audits: merged(audits), generation: merged(rightsNeeded(policy)) };
}

/** It is for a kind that is computed, or matched by a wildcard. */
export const isOpenEnded = ({ apiGroups, resources }: RbacRule) => [...apiGroups, ...resources].includes(ANY);

const VERBS = ["get", "list", "watch", "create", "update", "patch", "delete"];

/** Each resource has all its verbs in one rule, which it shares with those that have the same verbs in the same place. */
export function merged(rules: readonly RbacRule[]): RbacRule[] {
  const single = rules.flatMap((rule) => rule.resources.map((resource) => ({ ...rule, resources: [resource] })));
  const whole = [...groupBy(single, (rule) => JSON.stringify({ ...rule, verbs: [] })).values()].map((same) => ({
    ...same[0],
    verbs: VERBS.filter((verb) => same.some(({ verbs }) => verbs.includes(verb))),
  }));
  const groups = groupBy(whole, (rule) => JSON.stringify({ ...rule, resources: isOpenEnded(rule) }));
  return [...groups.values()].map((same) => ({
    ...same[0],
    resources: same.flatMap(({ resources }) => resources).toSorted(),
  }));
}

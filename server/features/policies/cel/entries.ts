// Which writes the API server must send for a policy's resource rules.
import { ANY } from "../../../entries/wildcard.ts";
import { OPERATIONS, type Operation } from "../../../kube/admission-review.ts";
import { covers } from "../../../kube/matching.ts";
import { resourceName, type Resource } from "../../../kube/object.ts";
import type { Match } from "../../../rules/rule.ts";
import type { LanguageOptions, PolicyRule } from "../policy.ts";
import type { MatchResources, ResourceRule } from "./schemas.ts";

type Target = Match & { operations: readonly Operation[] };

/** No webhook is sent the first, and the cluster could not elect leaders without the second. */
const isOutOfReach = (resource: Resource) =>
  resource.group === "admissionregistration.k8s.io" || resourceName(resource) === "leases.coordination.k8s.io";

export function matchesFor(
  { resourceRules = [], matchPolicy }: MatchResources,
  phase: PolicyRule["phase"],
  { served, namespace, matchesAnyKind }: LanguageOptions,
): { match: Match[]; unserved: string[] } {
  const possible: readonly Operation[] = phase === "mutate" ? ["CREATE", "UPDATE"] : OPERATIONS;
  const unserved = new Set<string>();
  const match: Target[] = [];
  for (const rule of resourceRules) {
    const operations = possible.filter((operation) => covers(rule.operations, operation));
    for (const [plural = "", subresource] of operations.length > 0 ? rule.resources.map((it) => it.split("/")) : []) {
      const resources = plural === ANY ? wildcardsOf(rule) : servedOf(rule, plural, served, matchPolicy === "Exact");
      if (resources.length === 0) unserved.add([plural, rule.apiGroups[0]].filter(Boolean).join("."));
      for (const resource of resources) {
        if ((isOutOfReach(resource) && !matchesAnyKind) || (namespace && !resource.namespaced)) continue;
        add(match, { resource, subresource, operations });
      }
    }
  }
  return { match, unserved: [...unserved] };
}

const wildcardsOf = ({ apiGroups }: ResourceRule): Resource[] =>
  apiGroups.map((group) => ({ group, versions: [ANY], kind: ANY, plural: ANY, namespaced: true }));

/** An exact rule takes every version, so that no write is converted to one that it names. */
function servedOf(rule: ResourceRule, plural: string, served: readonly Resource[], isExact: boolean): Resource[] {
  return served.flatMap((resource): Resource[] => {
    if (resource.plural !== plural || !covers(rule.apiGroups, resource.group)) return [];
    const [first, ...rest] = resource.versions.filter((version) => covers(rule.apiVersions, version));
    if (first === undefined) return [];
    const takesAll = isExact || rest.length + 1 === resource.versions.length;
    return [takesAll ? resource : { ...resource, versions: [first, ...rest] }];
  });
}

/** Several rules' matches, as those of one. */
export function joinMatches(matches: readonly Match[]): Match[] {
  const targets: Target[] = [];
  for (const match of matches) add(targets, { operations: [], ...match });
  return targets;
}

/** Joins targets that share a write, which the policy would otherwise judge, or change, twice. */
function add(targets: Target[], target: Target): void {
  const index = targets.findIndex((other) => overlap(other, target));
  const [other] = index < 0 ? [] : targets.splice(index, 1);
  if (other) add(targets, joined(other, target));
  else targets.push(target);
}

const partsOf = ({ resource, subresource = "" }: Target) => [resource.group, resource.plural, subresource];

function overlap(a: Target, b: Target): boolean {
  const theirs = partsOf(b);
  return partsOf(a).every((part, index) => part === theirs[index] || part === ANY || theirs[index] === ANY);
}

function joined(a: Target, b: Target): Target {
  const theirs = partsOf(b);
  const [group = "", plural = "", subresource] = partsOf(a).map((part, index) => (part === theirs[index] ? part : ANY));
  const versions = [...new Set([...a.resource.versions, ...b.resource.versions])] as [string];
  const resource: Resource =
    plural === ANY
      ? { group, versions: [ANY], kind: ANY, plural, namespaced: true }
      : { ...a.resource, group, versions };
  return {
    resource,
    subresource: subresource || undefined,
    operations: [...new Set([...a.operations, ...b.operations])],
  };
}

// The rights that a policy's background rules take: the controller's, and those that its author must have.
import { ANY } from "../../entries/wildcard.ts";
import { kinds } from "../../kube/kinds.ts";
import { resourceName, splitApiVersion, type Resource } from "../../kube/object.ts";
import type { Match } from "../../rules/rule.ts";
import type { PolicyRule as RbacRule } from "../../ruleset/rights.ts";
import { groupBy } from "../../support/collections.ts";
import type { Touched } from "../policies/background.ts";
import type { Need } from "../policies/cluster/needs.ts";
import type { BackgroundRule, Policy } from "../policies/policy.ts";
import { isWrite } from "./triggers/kinds.ts";

type Compiled = Pick<Policy, "background" | "namespace" | "unserved">;

const WATCH = ["get", "list", "watch"];

const on = ({ group, plural }: Resource, verbs: string[], field: string, namespace?: string): Need[] =>
  verbs.map((verb) => ({ verb, group, resource: plural, namespace, field }));

export const lookupsOf = ({ background }: Compiled) => background.flatMap((rule) => rule.background.reads.lookups);

/** The RBAC rules that the controller needs for a policy. For a namespaced one, a Role in its namespace is enough. */
export function rightsNeeded(policy: Compiled): RbacRule[] {
  return asRbacRules(controllerNeeds(policy));
}

const resourceOf = ({ resource, subresource }: Need) => (subresource ? `${resource}/${subresource}` : resource);

export function asRbacRules(needs: readonly Need[]): RbacRule[] {
  return [...groupBy(needs, (need) => `${need.group}/${resourceOf(need)}`).values()].map((same) => ({
    apiGroups: [same[0].group],
    resources: [resourceOf(same[0])],
    verbs: [...new Set(same.map(({ verb }) => verb))],
  }));
}

export function controllerNeeds(policy: Compiled): Need[] {
  const lookups = lookupNeeds(policy);
  const needs = policy.background.flatMap(({ match, background }) => {
    const isWatched = ({ subresource, operations }: Match) => !subresource && (operations?.some(isWrite) ?? true);
    const verbsFor = (one: Match) =>
      background.does === "delete" ? ["get", "list", "delete"] : isWatched(one) ? WATCH : ["get"];
    const matched = match.flatMap((one) => on(one.resource, verbsFor(one), "spec"));
    if (background.does === "delete") return matched;
    const isKept = background.does === "generate" && background.synchronize;
    const written = writeNeeds(background);
    if (!isKept) return [...matched, ...written];
    // What it keeps in step is watched, and so is the source of a clone.
    const places = background.writes.flatMap(({ kind, field }) => on(kind, WATCH, field));
    return [...matched, ...places, ...written];
  });
  return distinct([...needs, ...lookups], policy);
}

/** So that nobody gains by a policy: it may read and write only what its author may. */
export function authorNeeds(policy: Compiled): Need[] {
  const needs = policy.background.flatMap(({ match, background }: BackgroundRule) => {
    const verbs = background.does === "delete" ? ["list", "delete"] : ["get"];
    const matched = match.flatMap(({ resource }) => on(resource, verbs, "spec"));
    // The resource of a kind that is not served yet is unknown, so the author needs the right on every resource.
    if (policy.unserved.length > 0)
      matched.push(...verbs.map((verb) => ({ verb, group: ANY, resource: ANY, field: "spec" })));
    if (background.does === "delete") return matched;
    return [...matched, ...writeNeeds(background), ...background.writes.flatMap(escalationNeeds)];
  });
  const read = policy.background.flatMap(({ background: { reads } }) => reads.uses.read ?? []);
  const paths = read.map((field) => ({ verb: "get", group: ANY, resource: ANY, field }));
  return distinct([...needs, ...paths, ...lookupNeeds(policy)], policy);
}

function writeNeeds(background: Exclude<BackgroundRule["background"], { does: "delete" }>): Need[] {
  const generates = background.does === "generate" && background;
  const verbs = generates ? ["create", ...(generates.synchronize ? ["update", "delete"] : [])] : ["update"];
  if (generates && generates.synchronize && generates.useServerSideApply) verbs.push("patch");
  return background.writes.flatMap(({ kind, subresource, namespace, field }) =>
    on(kind, verbs, field, namespace).map((need) => ({ ...need, subresource })),
  );
}

/**
 * For roles, bindings and policies, escalation is checked against the controller that writes them. So the author is
 * checked here.
 */
function escalationNeeds({ kind, namespace, field }: Touched): Need[] {
  const [roles, clusterRoles] = [kinds.Role as Resource, kinds.ClusterRole as Resource];
  const name = resourceName(kind);
  if (name === resourceName(roles) || name === resourceName(clusterRoles))
    return on(kind, ["escalate"], field, namespace);
  if (name === resourceName(kinds.ClusterRoleBinding)) return on(clusterRoles, ["bind"], field);
  if (name === resourceName(kinds.RoleBinding))
    return [roles, clusterRoles].flatMap((one) => on(one, ["bind"], field, namespace));
  const isPolicy = /(^|\.)kyverno\.io$/.test(kind.group) || kind.group === "gatehouse.dev";
  return isPolicy ? [{ verb: ANY, group: ANY, resource: ANY, field }] : [];
}

/** A part that is computed could be anything. */
function lookupNeeds(policy: Compiled): Need[] {
  return lookupsOf(policy).map(({ verb, apiVersion, resource = ANY, namespace, field }) => ({
    verb,
    group: apiVersion === undefined ? ANY : splitApiVersion(apiVersion).group,
    resource,
    namespace: namespace || undefined,
    field,
  }));
}

function distinct(needs: Need[], { namespace }: Compiled): Need[] {
  const placed = needs.map((need) => ({ ...need, namespace: namespace ?? need.namespace }));
  return [...groupBy(placed, (need) => JSON.stringify({ ...need, field: "" })).values()].map(([first]) => first);
}

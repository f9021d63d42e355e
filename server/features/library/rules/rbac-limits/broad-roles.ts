// The roles that are as good as cluster-admin, by their own rules or by those that they aggregate.
import { kinds, selects, type k8s, type RuleContext } from "../../../../api.ts";

export type State = RuleContext<unknown, unknown>["state"];

/** Every cluster has it, though the files that `check` is given do not. */
const CLUSTER_ADMIN: k8s.V1ClusterRole = {
  metadata: { name: "cluster-admin", labels: { "kubernetes.io/bootstrapping": "rbac-defaults" } },
  rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }],
};

/** The roles that Kubernetes makes for tenants. Each aggregates the ClusterRoles that have its label. */
export const TENANT_ROLES = ["admin", "edit", "view"];

/** Each lets its holder gain any right. Impersonating service accounts does not, and `edit` allows it. */
const WAYS_UP = [
  { group: "rbac.authorization.k8s.io", resources: ["roles", "clusterroles"], verbs: ["escalate", "bind"] },
  { group: "", resources: ["users", "groups"], verbs: ["impersonate"] },
];

const allowsAny = (listed: readonly string[] | undefined, wanted: readonly string[]) =>
  (listed ?? []).some((item) => item === "*" || wanted.includes(item));

function isBroadRule({ apiGroups, resources, verbs, resourceNames }: k8s.V1PolicyRule): boolean {
  if (resourceNames?.length) return false;
  if (apiGroups?.includes("*") && resources?.includes("*")) return true;
  return WAYS_UP.some(
    (way) => allowsAny(apiGroups, [way.group]) && allowsAny(resources, way.resources) && allowsAny(verbs, way.verbs),
  );
}

export const aggregates = (role: k8s.V1ClusterRole, other: k8s.V1ClusterRole) =>
  (role.aggregationRule?.clusterRoleSelectors ?? []).some((selector) => selects(selector, other.metadata?.labels));

/** It follows aggregation itself, since the controller that copies the rules may not have run yet. */
export function broadRolesAmong(roles: readonly k8s.V1ClusterRole[]): Set<k8s.V1ClusterRole> {
  const broad = new Set([CLUSTER_ADMIN, ...roles].filter(({ rules }) => rules?.some(isBroadRule)));
  const aggregating = roles.filter(({ aggregationRule }) => aggregationRule);
  // A Set's iterator also visits what is added on the way.
  for (const found of broad) for (const role of aggregating) if (aggregates(role, found)) broad.add(role);
  return broad;
}

export async function isBroad(name: string, state: State): Promise<boolean> {
  if (name === CLUSTER_ADMIN.metadata?.name) return true;
  if (TENANT_ROLES.includes(name)) return false;
  const role = await state.get(kinds.ClusterRole, name);
  if (!role) return false;
  return broadRolesAmong(role.aggregationRule ? [role, ...state.list(kinds.ClusterRole)] : [role]).has(role);
}

/** Such a Role is to its namespace what a RoleBinding to cluster-admin is. */
export async function isBroadRole(name: string, namespace: string, state: State): Promise<boolean> {
  return (await state.get(kinds.Role, name, namespace))?.rules?.some(isBroadRule) ?? false;
}

/** The names of the ClusterRoles that take in this one's rules. */
export function aggregatorsOf(role: k8s.V1ClusterRole, state: State): string[] {
  const labels = role.metadata?.labels;
  return [
    ...TENANT_ROLES.filter((name) => labels?.[`rbac.authorization.k8s.io/aggregate-to-${name}`] === "true"),
    ...state.list(kinds.ClusterRole).flatMap((other) => (aggregates(other, role) ? (other.metadata?.name ?? []) : [])),
  ];
}

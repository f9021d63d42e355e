// Roles name what they grant and cannot be used to gain more; nothing is bound to cluster-admin's like or to everyone.
import { defineRule, kinds, type k8s } from "../../../api.ts";
import { anyOf, literal, valueAt } from "../shared/cel.ts";
import { BINDING_IS_PLAIN, checkBinding } from "./rbac-limits/bindings.ts";
import { checkRole, ROLE_IS_PLAIN } from "./rbac-limits/roles.ts";

const RBAC = "rbac.authorization.k8s.io";

/**
 * The API server restores the built-in roles as it starts, and does not come up until it has.
 * The controller manager only copies the rules of roles that exist.
 */
const CONTROL_PLANE = [
  "system:apiserver",
  "system:kube-controller-manager",
  "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
];

const WILDCARD_RULES = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }];
const TO_ANONYMOUS = {
  roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "system:public-info-viewer" },
  subjects: [{ apiGroup: RBAC, kind: "User", name: "system:anonymous" }],
};

export const rbacLimits = defineRule<k8s.V1ClusterRole & Partial<k8s.V1ClusterRoleBinding>>({
  name: "rbac-limits",
  severity: "high",
  category: "RBAC",
  optIn: true,
  codes: ["wildcard", "escalation", "aggregation", "cluster-admin", "anonymous", "everyone"],
  match: [kinds.Role, kinds.ClusterRole, kinds.RoleBinding, kinds.ClusterRoleBinding],
  lookups: [kinds.ClusterRole, kinds.Role],
  ratchet: true,

  validate(object, context) {
    if (CONTROL_PLANE.includes(context.user.username ?? "")) return [];
    return context.kind.endsWith("Binding") ? checkBinding(object, context) : checkRole(object, context);
  },

  skipIf: ({ kind }) =>
    anyOf(
      `${valueAt("request.userInfo.username", '""')} in ${literal(CONTROL_PLANE)}`,
      kind.endsWith("Binding") ? BINDING_IS_PLAIN : ROLE_IS_PLAIN,
    ),

  probe: [
    { kind: "Role", rules: WILDCARD_RULES },
    { kind: "ClusterRole", rules: WILDCARD_RULES },
    { kind: "RoleBinding", ...TO_ANONYMOUS },
    { kind: "ClusterRoleBinding", ...TO_ANONYMOUS },
  ].map((object) => ({ object: { apiVersion: `${RBAC}/v1`, ...object } })),
});

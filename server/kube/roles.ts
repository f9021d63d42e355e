// The roles that RBAC gives a user.
import type { V1ClusterRoleBinding, V1RoleBinding } from "@kubernetes/client-node";
import type { User } from "./admission-review.ts";
import { kinds } from "./kinds.ts";

export type Binding = Readonly<V1RoleBinding | V1ClusterRoleBinding>;

export const BINDING_KINDS = [kinds.RoleBinding, kinds.ClusterRoleBinding] as const;

export interface BoundRole {
  /** `Role` or `ClusterRole`. */
  kind: string;
  name: string;
  /** That of the RoleBinding. Undefined for a ClusterRoleBinding, which holds everywhere. */
  namespace?: string;
}

/** One for each binding that names the user, or one of its groups. */
export function rolesOf(user: User, bindings: readonly Binding[]): BoundRole[] {
  return bindings
    .filter((binding) => binds(binding, user))
    .map(({ roleRef: { kind, name }, metadata }) => ({ kind, name, namespace: metadata?.namespace }));
}

function binds({ subjects, metadata }: Binding, { username, groups = [] }: User): boolean {
  return (subjects ?? []).some(({ kind, name, namespace }) => {
    if (kind === "User") return name === username;
    if (kind === "Group") return groups.includes(name);
    // A RoleBinding may leave out the namespace of its own service accounts.
    const home = namespace || metadata?.namespace;
    return kind === "ServiceAccount" && username === `system:serviceaccount:${home}:${name}`;
  });
}

import type { Where } from "../config/where.ts";
import type { User } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import type { Resource } from "../kube/object.ts";
import { rolesOf, type Binding } from "../kube/roles.ts";
import { StateForbidden, type State } from "../rules/state.ts";

/**
 * Whether the user has one of the `roles`, and one of the `clusterRoles`. Only a ClusterRoleBinding counts for the
 * second, since a tenant can bind a ClusterRole in its own namespace.
 */
export async function holdsRoles(user: User, { roles, clusterRoles }: Where, state: State): Promise<boolean> {
  if (clusterRoles) {
    const held = rolesOf(user, await bindingsIn(state, kinds.ClusterRoleBinding));
    if (!held.some(({ name }) => clusterRoles.includes(name))) return false;
  }
  if (!roles) return true;
  for (const home of new Set(roles.map((role) => role.split(":")[0]))) {
    const held = rolesOf(user, await bindingsIn(state, kinds.RoleBinding, home));
    if (held.some(({ name }) => roles.includes(`${home}:${name}`))) return true;
  }
  return false;
}

async function bindingsIn(state: State, kind: Resource<Binding>, namespace?: string): Promise<Binding[]> {
  try {
    return state.list(kind, namespace);
  } catch (error) {
    if (error instanceof StateForbidden) throw error;
    return state.live(kind, namespace);
  }
}

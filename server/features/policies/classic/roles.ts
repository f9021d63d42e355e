// The roles of the request's user, as Kyverno writes them.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { apiVersionOf } from "../../../kube/object.ts";
import { BINDING_KINDS, rolesOf, type Binding } from "../../../kube/roles.ts";
import { fieldsOf, listOf } from "../../../support/json.ts";
import type { Reads, World } from "../world.ts";

/** The part of a `Call` that is needed here. */
export interface Asking {
  request: AdmissionRequest;
  world: World;
  rule: string;
  ask<T>(question: unknown, find: (world: World) => T | Promise<T>): T;
}

export interface Roles {
  /** Each is `NAMESPACE:NAME`. */
  roles: string[];
  clusterRoles: string[];
}

const BINDINGS = BINDING_KINDS.map((kind) => ({
  apiVersion: apiVersionOf(kind),
  resource: kind.plural,
  namespace: "",
}));

export function noteRoles(reads: Reads, field: string): void {
  if (reads.lookups.some((one) => one.field === field)) return;
  reads.lookups.push(...BINDINGS.map((from) => ({ verb: "list" as const, ...from, field })));
}

export function rolesIn(call: Asking): Roles {
  const given = call.world.values?.(call.rule).variables["request"];
  if (given) {
    const { roles, clusterRoles } = fieldsOf(given);
    return { roles: listOf(roles).map(String), clusterRoles: listOf(clusterRoles).map(String) };
  }
  const bindings = BINDINGS.flatMap((from) => call.ask(from, (world) => world.list(from)));
  const bound = rolesOf(call.request.userInfo ?? {}, bindings as unknown as Binding[]);
  const namesOf = (wanted: string) =>
    bound
      .filter(({ kind }) => kind === wanted)
      .map(({ name, namespace }) => (wanted === "Role" ? `${namespace}:${name}` : name));
  return { roles: [...new Set(namesOf("Role"))], clusterRoles: [...new Set(namesOf("ClusterRole"))] };
}

// What a tenant's background rule may not say. `reach.ts` and the tenant's world stop it anyway. This tells the author.
import { isWildcard } from "../../entries/wildcard.ts";
import { resourceName } from "../../kube/object.ts";
import { errorAt, type FieldError } from "../policies/field-errors.ts";
import type { BackgroundRule } from "../policies/policy.ts";

export function reachErrors({ match, background }: BackgroundRule, namespace: string): FieldError[] {
  const cannot = (field: string, what: string) =>
    errorAt(field, `A namespaced policy cannot ${what}.`, "Ask an administrator for a policy of the cluster.");
  const isOutside = (other?: string) => Boolean(other) && other !== namespace;
  const writes = background.does === "delete" ? [] : background.writes;
  return [
    ...(match.some(isWildcard) ? [cannot("spec", "generate, change or delete by a wildcard")] : []),
    ...writes.flatMap(({ kind, field, namespace: other }) =>
      kind.namespaced && !isOutside(other) ? [] : cannot(field, `write ${resourceName(kind)} outside its namespace`),
    ),
    ...background.reads.lookups.flatMap(({ field, namespace: other }) =>
      isOutside(other) ? cannot(field, "read outside its namespace") : [],
    ),
  ];
}

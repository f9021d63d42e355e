// What a tenant's policy may not say. `confine.ts` stops it anyway, and this tells the author when it is applied.
import { resourceName } from "../../../../kube/object.ts";
import { errorAt, type FieldError } from "../../field-errors.ts";
import { MOST_MATCHES } from "../../limits.ts";
import type { Policy, PolicyRule } from "../../policy.ts";
import type { Reads } from "../../world.ts";
import { findKind, type Kinds } from "../world.ts";

const REMEDY = "Ask an administrator for a policy of the cluster.";

export const RESOURCE_RULES = "spec.matchConstraints.resourceRules";

/** A classic policy has no resource rules of its own, but a match in each rule. */
export const inTermsOf =
  ({ resourceRules }: Policy) =>
  (error: FieldError) =>
    resourceRules && error.field.startsWith(RESOURCE_RULES) ? errorAt("spec.rules", error.cause, error.remedy) : error;

/** `spelledOut` are its rules with a match for each resource that a wildcard reaches. */
export function tenantErrors(policy: Policy, spelledOut: readonly PolicyRule[], served: Kinds): FieldError[] {
  const { reads, rules, namespace } = policy;
  const cannot = (field: string | undefined, what: string | undefined, remedy = REMEDY) =>
    field && what ? [errorAt(field, `A namespaced policy cannot ${what}.`, remedy)] : [];
  const matches = rules.flatMap(({ match }) => match);
  const atOtherVersions = matches.flatMap(({ resource }) => {
    const [preferred] = served.find(resource.group, resource.plural)?.versions ?? [];
    if (!preferred || resource.versions.includes(preferred)) return [];
    return cannot(RESOURCE_RULES, `read ${resourceName(resource)} at ${resource.versions[0]}`, `Use ${preferred}.`);
  });
  const isTooWide = spelledOut.flatMap(({ match }) => match).length > MOST_MATCHES;
  return [
    ...cannot(reads.uses.http, "call a URL"),
    ...cannot(reads.uses.read, "read that path"),
    ...cannot(reads.uses.globalContext, "read a global context"),
    ...cannot(reads.uses.authorize, "use authorizer"),
    ...reads.lookups.flatMap((lookup) => cannot(lookup.field, faultOf(lookup, namespace, served))),
    ...atOtherVersions,
    ...cannot(RESOURCE_RULES, isTooWide ? `match over ${MOST_MATCHES} resources` : undefined),
  ].map(inTermsOf(policy));
}

function faultOf(
  { verb, apiVersion, resource, namespace = "" }: Reads["lookups"][number],
  own: string | undefined,
  served: Kinds,
) {
  if (verb === "create") return "create anything";
  if (apiVersion === undefined || resource === undefined) return "compute the kind that it reads";
  // One that was stored before Gatehouse checked authors would otherwise read them with a replica's rights.
  if (resource === "secrets") return "read Secrets";
  const isOutside = namespace !== own || findKind(served, { apiVersion, resource })?.namespaced === false;
  return isOutside ? "read outside its namespace" : undefined;
}

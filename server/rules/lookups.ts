// What a rule may read of a kind. A replica caches that much, and needs the right to no more.
import { isDeepStrictEqual } from "node:util";
import type { V1LabelSelector } from "@kubernetes/client-node";
import { z } from "zod";
import { namespace } from "../config/fields.ts";
import { labelSelector as labelSelectorSchema } from "../config/where.ts";
import { isName, resourceName, type KubeObject, type Resource } from "../kube/object.ts";
import { isFields } from "../support/json.ts";

/** Some of a kind's objects. A field that is absent leaves none out. */
export interface LookupScope {
  namespace?: string;
  name?: string;
  labelSelector?: V1LabelSelector;
}

/** As a rule lists it: a whole kind, or some of one. */
export type DeclaredLookup = Resource<KubeObject> | ({ resource: Resource<KubeObject> } & LookupScope);

/** It is passed to a `State` in place of the kind, and so tells it which cache to read. */
export type Lookup<T extends KubeObject = KubeObject> = Resource<T> & { scope?: LookupScope };

export const lookupScopeSchema = z.strictObject({
  namespace: namespace.optional(),
  name: z.string().refine(isName, "expected the name of an object").optional(),
  labelSelector: labelSelectorSchema.optional(),
});

export function lookupOf(declared: DeclaredLookup): Lookup {
  if (!isFields(declared) || !("resource" in declared)) return declared as Lookup;
  const { resource, ...given } = declared as Exclude<DeclaredLookup, Resource<KubeObject>>;
  const parts = Object.entries(given).filter(([, value]) => value !== undefined);
  return parts.length > 0 ? { ...resource, scope: Object.fromEntries(parts) } : resource;
}

/** Such as `configmaps named teams in the namespace platform`. No two lookups have the same, so it is also their key. */
export function describeLookup(lookup: Lookup): string {
  if (!lookup.scope) return resourceName(lookup);
  const { namespace, name, labelSelector } = lookup.scope;
  const parts = [
    name && `named ${name}`,
    namespace && `in the namespace ${namespace}`,
    labelSelector && `with the labelSelector ${JSON.stringify(labelSelector)}`,
  ];
  return [resourceName(lookup), ...parts].filter(Boolean).join(" ");
}

export function distinctLookups(all: readonly Lookup[]): Lookup[] {
  return [...new Map(all.map((lookup) => [describeLookup(lookup), lookup])).values()];
}

export const isOfKind = (lookup: Lookup, { group, plural }: Resource<KubeObject>) =>
  lookup.group === group && lookup.plural === plural;

/** Whether the scope has every object that the read could give. */
export function covers({ namespace, name, labelSelector }: LookupScope = {}, read: LookupScope): boolean {
  if ((namespace ?? read.namespace) !== read.namespace || (name ?? read.name) !== read.name) return false;
  if (!labelSelector) return true;
  const asked = termsOf(read.labelSelector);
  return termsOf(labelSelector).every((term) => asked.some((one) => isDeepStrictEqual(one, term)));
}

function termsOf({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}): unknown[] {
  return [
    ...Object.entries(matchLabels),
    ...matchExpressions.map(({ key, operator, values }) => [key, operator, values]),
  ];
}

/** RBAC allows a list of one name only if it has this field selector. */
export function selectionOf({ scope: { namespace, name } = {} }: Lookup) {
  return { namespace, fieldSelector: name && `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` };
}

// Whether a write falls under a policy's `matchConstraints`, or a binding's `matchResources`.
import type { V1LabelSelector } from "@kubernetes/client-node";
import { writtenBy } from "../../../entries/wildcard.ts";
import { subjectOf, type AdmissionRequest } from "../../../kube/admission-review.ts";
import { isNamespace, matchesRule, NAME_LABEL, type RequestTarget } from "../../../kube/matching.ts";
import type { RawObject } from "../../../kube/object.ts";
import { selects } from "../../../kube/selectors.ts";
import { memoizedLast } from "../../../support/collections.ts";
import { after, type Eventually } from "../../../support/eventually.ts";
import type { World } from "../world.ts";
import type { MatchResources, ResourceRule } from "./schemas.ts";

export const selectsAll = ({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}) =>
  Object.keys(matchLabels).length + matchExpressions.length === 0;

/** Empty for a cluster-scoped object, even for a Namespace. */
export const namespaceOf = (request: AdmissionRequest) =>
  writtenBy(request).resource.namespaced ? (request.namespace ?? "") : "";

/** The only namespaces that it can select. Undefined if it does not select by name. */
export function namespacesIn({ namespaceSelector }: MatchResources): string[] | undefined {
  const { matchLabels = {}, matchExpressions = [] } = namespaceSelector ?? {};
  const name = matchLabels[NAME_LABEL];
  return name ? [name] : matchExpressions.find(({ key, operator }) => key === NAME_LABEL && operator === "In")?.values;
}

const isSelected = (selector: V1LabelSelector | undefined, object: RawObject | null | undefined) =>
  Boolean(object) && (!selector || selects(selector, object?.metadata?.labels ?? {}));

/** Every policy asks about the same request in turn. */
const targetOf = memoizedLast((request: AdmissionRequest): RequestTarget & { name: string } => {
  const { resource, subresource } = writtenBy(request);
  return { resource, subresource, operation: request.operation, name: request.name ?? "" };
});

function takesIn(rules: readonly ResourceRule[], matchPolicy: string | undefined, target: ReturnType<typeof targetOf>) {
  for (const rule of rules) {
    const isNamed = !rule.resourceNames?.length || rule.resourceNames.includes(target.name);
    if (isNamed && matchesRule(rule, matchPolicy, target)) return true;
  }
  return false;
}

export function isMatched(match: MatchResources, request: AdmissionRequest, world: World): Eventually<boolean> {
  const { resourceRules, excludeResourceRules, matchPolicy, objectSelector, namespaceSelector } = match;
  const resource = (matchPolicy === "Exact" && request.requestResource) || request.resource;
  const target = targetOf(resource === request.resource ? request : { ...request, resource });
  if (excludeResourceRules && takesIn(excludeResourceRules, matchPolicy, target)) return false;
  if (resourceRules?.length && !takesIn(resourceRules, matchPolicy, target)) return false;

  if (!isSelected(objectSelector, request.object) && !isSelected(objectSelector, request.oldObject)) return false;
  if (!namespaceSelector || selectsAll(namespaceSelector)) return true;

  const subject = subjectOf(request);
  const name = isNamespace(subject) ? subject.metadata?.name : namespaceOf(request);
  if (!name) return true;
  return after(isNamespace(subject) ? subject : world.namespace(name), (namespace) =>
    selects(namespaceSelector, { ...namespace?.metadata?.labels, [NAME_LABEL]: name }),
  );
}

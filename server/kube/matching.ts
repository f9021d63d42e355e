// The API server's tests of whether a request goes to a webhook, less matchConditions, which need CEL.
import type { V1LabelSelector, V1RuleWithOperations } from "@kubernetes/client-node";
import type { KubeObject, Resource } from "./object.ts";
import { selects, type Labels } from "./selectors.ts";

/** The API server puts it on every Namespace. */
export const NAME_LABEL = "kubernetes.io/metadata.name";

/** The fields of a webhook that choose its requests. */
export interface WebhookMatch {
  rules?: V1RuleWithOperations[];
  /** `Equivalent` unless given. */
  matchPolicy?: string;
  namespaceSelector?: V1LabelSelector;
  objectSelector?: V1LabelSelector;
}

/** What a request asks for. Its version is the resource's first. */
export interface RequestTarget {
  operation: string;
  resource: Resource<KubeObject>;
  subresource?: string;
}

export interface RequestObjects {
  /** For a deletion, the object that is going. */
  object: KubeObject;
  oldObject?: KubeObject;
  /** The labels of the object's namespace. The one that holds its name need not be among them. */
  namespaceLabels?: Labels;
}

export function matchesWebhook(webhook: WebhookMatch, request: RequestTarget & RequestObjects): boolean {
  return matchesRules(webhook, request) && matchesSelectors(webhook, request);
}

export function matchesRules({ rules = [], matchPolicy }: WebhookMatch, request: RequestTarget): boolean {
  return rules.some((rule) => matchesRule(rule, matchPolicy, request));
}

export function matchesRule(rule: V1RuleWithOperations, matchPolicy: string | undefined, request: RequestTarget) {
  const { group, versions, namespaced } = request.resource;
  return (
    covers(rule.apiGroups, group) &&
    Boolean(rule.resources?.some((pattern) => namesResource(pattern, request))) &&
    covers(rule.operations, request.operation) &&
    (matchPolicy !== "Exact" || covers(rule.apiVersions, versions[0])) &&
    fits(rule.scope ?? "*", namespaced ? "Namespaced" : "Cluster")
  );
}

function namesResource(pattern: string, { resource: { plural }, subresource = "" }: RequestTarget): boolean {
  if (!pattern.includes("/")) return !subresource && fits(pattern, plural);
  const [parent = "", child = ""] = pattern.split("/");
  return fits(parent, plural) && fits(child, subresource);
}

/** `objectSelector` may take either object. `namespaceSelector` judges a Namespace by its own new labels. */
export function matchesSelectors(
  { objectSelector, namespaceSelector }: WebhookMatch,
  { object, oldObject = object, namespaceLabels }: RequestObjects,
): boolean {
  if (![object, oldObject].some(({ metadata }) => selects(objectSelector, metadata?.labels))) return false;
  const { name = "", namespace, labels } = object.metadata ?? {};
  if (isNamespace(object)) return selects(namespaceSelector, { ...labels, [NAME_LABEL]: name });
  return !namespace || selects(namespaceSelector, { ...namespaceLabels, [NAME_LABEL]: namespace });
}

export function isNamespace({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === "v1" && kind === "Namespace";
}

const fits = (pattern: string, value: string) => pattern === "*" || pattern === value;

export function covers(patterns: readonly string[] | undefined, value: string): boolean {
  return (patterns ?? []).some((pattern) => fits(pattern, value));
}

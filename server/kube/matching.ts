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
  const { group, versions, namespaced, plural } = request.resource;
  const namesResource = (pattern: string) => {
    if (!pattern.includes("/")) return !request.subresource && (pattern === "*" || pattern === plural);
    const [resource = "", subresource = ""] = pattern.split("/");
    return covers([resource], plural) && covers([subresource], request.subresource ?? "");
  };
  return rules.some(
    (rule) =>
      covers(rule.operations, request.operation) &&
      covers(rule.apiGroups, group) &&
      (matchPolicy !== "Exact" || covers(rule.apiVersions, versions[0])) &&
      covers([rule.scope ?? "*"], namespaced ? "Namespaced" : "Cluster") &&
      rule.resources?.some(namesResource),
  );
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

function covers(patterns: string[] | undefined, value: string): boolean {
  return (patterns ?? []).some((pattern) => pattern === "*" || pattern === value);
}

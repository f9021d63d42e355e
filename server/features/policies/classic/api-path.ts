// A `urlPath`, taken apart so that it can be answered from a cache.
import type { V1LabelSelectorRequirement } from "@kubernetes/client-node";
import { CelError } from "../../../cel/cel.ts";
import type { RawObject } from "../../../kube/object.ts";
import { selects } from "../../../kube/selectors.ts";
import { valueAt } from "../../../support/json.ts";
import type { Collection } from "../world.ts";

export interface ApiPath {
  from: Collection;
  name?: string;
  subresource?: string;
  query: URLSearchParams;
}

/** Undefined if it names no objects, as `/version` does. */
export function parseApiPath(text: string): ApiPath | undefined {
  const [path = "", ...query] = text.trim().split("?");
  const [root, ...segments] = path
    .replace(/^\/|\/$/g, "")
    .split("/")
    .map(decoded);
  const apiVersion = segments.splice(0, root === "api" ? 1 : 2).join("/");
  // These two are a Namespace's own subresources.
  const isNamespaced = segments[0] === "namespaces" && !/^(status|finalize)$/.test(segments[2] ?? "status");
  const [, namespace = ""] = isNamespaced ? segments.splice(0, 2) : [];
  const [resource, name, ...below] = segments;
  if ((root !== "api" && root !== "apis") || !resource) return undefined;
  const subresource = below.join("/") || undefined;
  return { from: { apiVersion, resource, namespace }, name, subresource, query: new URLSearchParams(query.join("?")) };
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** The test that a list's `labelSelector` and `fieldSelector` make, and the labels that they ask for outright. */
export function selectionOf(query: URLSearchParams) {
  const [byLabel = [], byField = []] = ["labelSelector", "fieldSelector"].map((name) =>
    requirementsIn(query.get(name) ?? ""),
  );
  const exact = byLabel.filter(({ operator, values }) => operator === "In" && values?.length === 1);
  const fieldsOf = (object: RawObject) =>
    Object.fromEntries(byField.map(({ key }) => [key, String((valueAt(object, key.split(".")) as string) ?? "")]));
  return {
    labels: Object.fromEntries(exact.map(({ key, values }) => [key, values?.[0] ?? ""])),
    isSelected: (object: RawObject) =>
      selects({ matchExpressions: byLabel }, object.metadata?.labels) &&
      selects({ matchExpressions: byField }, fieldsOf(object)),
  };
}

const LONGEST_SELECTOR = 4096;
const REQUIREMENT =
  /^(?<not>!)? *(?<key>[\w./-]+) *(?:(?<sign>==?|!=) *(?<value>[^ =!()]*)|(?<= )(?<word>in|notin) *\((?<values>[^()]*)\))?$/;

function requirementsIn(selector: string): V1LabelSelectorRequirement[] {
  if (selector.length > LONGEST_SELECTOR)
    throw new CelError(`a selector is longer than ${LONGEST_SELECTOR} characters`);
  return (selector.trim() ? selector.split(/,(?![^(]*\))/) : []).map((text) => {
    const { not, key, sign, value = "", word, values = value } = REQUIREMENT.exec(text.trim())?.groups ?? {};
    if (!key || (not && (sign || word))) throw new CelError(`${JSON.stringify(text)} is not a selector`);
    if (!sign && !word) return { key, operator: not ? "DoesNotExist" : "Exists" };
    const operator = sign === "!=" || word === "notin" ? "NotIn" : "In";
    return { key, operator, values: values.split(",").map((one) => one.trim()) };
  });
}

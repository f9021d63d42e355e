import type { Feature } from "../../feature.ts";
import { resourceName, type RawObject } from "../../kube/object.ts";
import { fieldsOf, listOf } from "../../support/json.ts";

/** The manifests without these features' CRDs, and without the rights that are there for their sake. */
export function withoutFeatures(manifests: RawObject[], features: readonly Feature[]): RawObject[] {
  const crds = features.flatMap(({ crds = [] }) => crds).map(resourceName);
  const kinds = features.flatMap(({ crds = [], rights = [] }) => [...crds, ...rights]);
  const isFeatures = (rule: unknown) => {
    const { apiGroups, resources } = fieldsOf(rule);
    const plurals = listOf(resources).map((name) => String(name).split("/")[0]);
    return kinds.some(({ group, plural }) => listOf(apiGroups).includes(group) && plurals.includes(plural));
  };
  const isAggregated = ({ metadata }: RawObject) =>
    Object.keys(metadata?.labels ?? {}).some((key) => /aggregate/.test(key));

  return manifests.flatMap<RawObject>((object) => {
    if (crds.includes(object.metadata?.name ?? "")) return [];
    if (!object.kind?.endsWith("Role")) return object;
    const rules = listOf(object["rules"]).filter((rule) => !isFeatures(rule));
    // A role that something is bound to stays, even with nothing in it.
    return rules.length === 0 && isAggregated(object) ? [] : { ...object, rules };
  });
}

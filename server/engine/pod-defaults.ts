// What the API server gives a Pod before it calls any webhook, and does not give a template.
import type { V1LimitRange } from "@kubernetes/client-node";
import type { RawObject } from "../kube/object.ts";
import { fieldsOf, type Fields } from "../support/json.ts";

/** The requests and limits of a container that states none. */
export type DefaultResources = Record<"requests" | "limits", Fields>;

/** As the plugin LimitRanger finds them: the first LimitRange to name a resource decides, by its last item that does. */
export function defaultResourcesIn(ranges: readonly V1LimitRange[]): DefaultResources {
  const lastFirst = ranges.toSorted((a, b) => ((a.metadata?.name ?? "") < (b.metadata?.name ?? "") ? 1 : -1));
  const defaults = { requests: {}, limits: {} };
  for (const item of lastFirst.flatMap(({ spec }) => spec?.limits ?? [])) {
    if (item.type !== "Container") continue;
    Object.assign(defaults.requests, item.defaultRequest);
    // The client's type calls this field `_default`.
    Object.assign(defaults.limits, fieldsOf(item)["default"]);
  }
  return defaults;
}

/** The Pod's own defaults, and those of the plugins LimitRanger and ServiceAccount. The Pod is not changed. */
export function withPodDefaults(pod: RawObject, defaults: DefaultResources): RawObject {
  const spec = { ...fieldsOf(pod["spec"]) };
  spec["serviceAccountName"] ||= spec["serviceAccount"] || "default";
  for (const list of ["containers", "initContainers"]) {
    const containers = spec[list];
    if (!Array.isArray(containers)) continue;
    spec[list] = containers
      .map(fieldsOf)
      .map((container) => withResources(spec["hostNetwork"] ? withHostPorts(container) : container, defaults));
  }
  return { ...pod, spec };
}

function withHostPorts(container: Fields): Fields {
  const { ports } = container;
  if (!Array.isArray(ports)) return container;
  return { ...container, ports: ports.map(fieldsOf).map((port) => ({ hostPort: port["containerPort"], ...port })) };
}

/** A container's own limit becomes its request before a LimitRange has a say. */
function withResources(container: Fields, defaults: DefaultResources): Fields {
  const own = fieldsOf(container["resources"]);
  const requests = { ...defaults.requests, ...fieldsOf(own["limits"]), ...fieldsOf(own["requests"]) };
  const limits = { ...defaults.limits, ...fieldsOf(own["limits"]) };
  const added = { ...(hasKeys(requests) && { requests }), ...(hasKeys(limits) && { limits }) };
  return hasKeys(added) ? { ...container, resources: { ...own, ...added } } : container;
}

const hasKeys = (map: object) => Object.keys(map).length > 0;

// Rules that match by wildcard. They share an entry, which never reaches what a cluster needs in order to recover.
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { Resource } from "../kube/object.ts";
import type { MatchCondition } from "../rules/rule.ts";

export const ANY = "*";

interface Matched {
  resource: Resource;
  subresource?: string;
}

/** Leases, Events, reviews of tokens and access, and Gatehouse's own objects. */
const SPARED_GROUPS = [
  "coordination.k8s.io",
  "events.k8s.io",
  "authentication.k8s.io",
  "authorization.k8s.io",
  "gatehouse.dev",
];

/** The controller registers no wildcard without this. */
export const SPARES_CONTROL_PLANE: MatchCondition = {
  name: "gatehouse.dev/spares-control-plane",
  expression:
    `!(request.resource.group in ${JSON.stringify(SPARED_GROUPS)}) && ` +
    `!(request.resource.group == "" && request.resource.resource == "events")`,
};

const isSpared = (group: string, plural: string) =>
  SPARED_GROUPS.includes(group) || (group === "" && plural === "events");

export const isWildcard = ({ resource, subresource }: Matched) =>
  resource.group === ANY || resource.plural === ANY || subresource === ANY || resource.versions[0] === ANY;

/** Those of the rules whose wildcards cover the request, each with what the request writes in their place. */
export function coveringRules<T extends Matched>(rules: readonly T[], request: AdmissionRequest): T[] {
  const written = writtenBy(request);
  const { group, versions, plural } = written.resource;
  if (isSpared(group, plural)) return [];
  const covers = (pattern = "", value = "") => pattern === ANY || pattern === value;
  const isCovering = ({ resource, subresource }: Matched) =>
    covers(resource.group, group) &&
    covers(resource.plural, plural) &&
    covers(subresource, written.subresource) &&
    resource.versions.some((version) => covers(version, versions[0]));
  return rules.filter(isCovering).map((rule) => ({ ...rule, ...written }));
}

export function writtenBy(request: AdmissionRequest): Matched {
  const { group = "", version = "", resource: plural = "" } = request.resource ?? {};
  // The API server gives a Namespace its own name as its namespace.
  const namespaced = Boolean(request.namespace) && !(group === "" && plural === "namespaces");
  return {
    resource: { group, versions: [version], kind: request.kind?.kind ?? "", plural, namespaced },
    subresource: request.subResource || undefined,
  };
}

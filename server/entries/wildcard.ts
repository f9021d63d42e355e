// Rules that match by wildcard. They share an entry, which never reaches what a cluster needs in order to recover.
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { Resource } from "../kube/object.ts";
import type { MatchCondition } from "../rules/rule.ts";

export const ANY = "*";

export interface Matched {
  resource: Resource;
  subresource?: string;
}

/** Leases, Events, reviews of tokens and access, Gatehouse's own objects, policies and their reports. */
const SPARED_GROUPS = [
  "coordination.k8s.io",
  "events.k8s.io",
  "authentication.k8s.io",
  "authorization.k8s.io",
  "gatehouse.dev",
  "policies.kyverno.io",
  "kyverno.io",
  "reports.kyverno.io",
  "wgpolicyk8s.io",
  "openreports.io",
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
  return rules.filter((rule) => covers(rule, written)).map((rule) => ({ ...rule, ...written }));
}

/** Whether a wildcard reaches that resource, at the first of its versions. */
export function covers({ resource, subresource }: Matched, written: Matched): boolean {
  const { group, versions, plural } = written.resource;
  const fits = (pattern = "", value = "") => pattern === ANY || pattern === value;
  return (
    !isSpared(group, plural) &&
    fits(resource.group, group) &&
    fits(resource.plural, plural) &&
    fits(subresource, written.subresource) &&
    resource.versions.some((version) => fits(version, versions[0]))
  );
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

// The entries of `kinds`, such as `Pod`, `apps/v1/Deployment` and `Pod/exec`. Each part may have wildcards.
import { ANY } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Resource } from "../../../kube/object.ts";
import { matchesWildcard } from "./wildcard.ts";

export interface KindSelector {
  group: string;
  version: string;
  kind: string;
  /** Empty for the object itself. */
  subresource: string;
}

const isVersion = (part: string) => /^v\d/.test(part);
const isLowerCase = (part: string) => part === part.toLowerCase();

/** Undefined if it has too many parts. */
export function parseKindSelector(text: string): KindSelector | undefined {
  const slashed = text.split("/");
  const parts = [...slashed.slice(0, -1), ...(slashed.at(-1) ?? "").split(".")];
  const [first = "", second = "", third = ""] = parts;
  const from = ([group = "", version = "", kind = "", subresource = ""]: string[]) => ({
    group,
    version,
    kind,
    subresource,
  });
  switch (parts.length) {
    case 1:
      return from([ANY, ANY, first]);
    case 2:
      return from(isVersion(first) || (first === ANY && !isLowerCase(second)) ? [ANY, ...parts] : [ANY, ANY, ...parts]);
    case 3:
      return from(isVersion(first) || (first === ANY && third !== ANY && isLowerCase(third)) ? [ANY, ...parts] : parts);
    case 4:
      return from(parts);
    default:
      return undefined;
  }
}

export const selectsKind = ({ group, kind }: KindSelector, resource: Resource) =>
  matchesWildcard(kind, resource.kind) && matchesWildcard(group, resource.group);

/** A policy on Pods also judges the ephemeral containers that are added to one. */
export const EPHEMERAL_CONTAINERS = "ephemeralcontainers";

export function selectsRequest(
  selector: KindSelector,
  request: AdmissionRequest,
  served: readonly Resource[],
): boolean {
  const { resource: { group = "", version = "", resource } = {}, subResource = "" } = request;
  // The request for a subresource has that one's kind, such as Scale, and a policy names its parent's.
  const parent = subResource ? served.find((one) => one.plural === resource && one.group === group) : undefined;
  const kind = parent?.kind ?? request.kind?.kind ?? "";
  return (
    matchesWildcard(selector.kind, kind) &&
    matchesWildcard(selector.group, group) &&
    matchesWildcard(selector.version, version) &&
    (matchesWildcard(selector.subresource, subResource) ||
      (subResource === EPHEMERAL_CONTAINERS && selector.subresource === "" && kind === "Pod"))
  );
}

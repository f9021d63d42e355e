import type { RawObject } from "../../kube/object.ts";
import { messageOf, UsageError } from "../../support/errors.ts";
import { CRD_KIND, crdsFrom } from "./crds.ts";

export { CRD_KIND };

/** A folder that holds the real CRDs, `false` for none, or undefined for the stand-ins. */
export type GatewayCrds = string | false | undefined;

const GROUP = "gateway.networking.k8s.io";

/** The kinds that carry hostnames, each with the versions that Gateway API serves, the stored one first. */
const STAND_INS = [
  { kind: "Gateway", group: GROUP, versions: ["v1", "v1beta1"] },
  { kind: "HTTPRoute", group: GROUP, versions: ["v1", "v1beta1"] },
  { kind: "GRPCRoute", group: GROUP, versions: ["v1"] },
  { kind: "TLSRoute", group: GROUP, versions: ["v1"] },
  { kind: "ListenerSet", group: GROUP, versions: ["v1"] },
  { kind: "XListenerSet", group: "gateway.networking.x-k8s.io", versions: ["v1alpha1"] },
];

export async function gatewayCrdsFrom(source: GatewayCrds): Promise<RawObject[]> {
  if (source === false) return [];
  if (!source) return STAND_INS.map(standInCrd);
  try {
    // Gateway API ships an admission policy beside its CRDs. It guards upgrades, so it is left out.
    return await crdsFrom(source);
  } catch (error) {
    const remedy = "Point --gateway-crds or GATEWAY_API_CRDS at a folder such as Gateway API's config/crd/standard.";
    throw new UsageError(`cannot read Gateway API's CRDs from ${source}: ${messageOf(error)}\n${remedy}`);
  }
}

/** Stores any object under one of Gateway API's names. It neither validates nor fills in defaults. */
function standInCrd({ kind, group, versions }: (typeof STAND_INS)[number]): RawObject {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: CRD_KIND,
    metadata: {
      name: `${plural}.${group}`,
      // The API server demands this annotation of every CRD in a k8s.io group.
      annotations: { "api-approved.kubernetes.io": "unapproved, a stand-in for local development" },
    },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === versions[0],
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      })),
    },
  };
}

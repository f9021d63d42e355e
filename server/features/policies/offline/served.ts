// What stands in for discovery where there is no cluster.
import { kinds } from "../../../kube/kinds.ts";
import {
  isKind,
  resource,
  resourceName,
  splitApiVersion,
  type RawObject,
  type Resource,
} from "../../../kube/object.ts";
import { fieldsOf, listOf, textOf } from "../../../support/json.ts";

/** Beyond `kinds`: those that are cluster-scoped, which nothing in an object shows. */
const CLUSTER_SCOPED = Object.entries({
  "admissionregistration.k8s.io/v1":
    "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
  "apiregistration.k8s.io/v1": "APIService",
  "certificates.k8s.io/v1": "CertificateSigningRequest",
  "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
  "gateway.networking.k8s.io/v1": "GatewayClass",
  "networking.k8s.io/v1": "IPAddress ServiceCIDR",
  "resource.k8s.io/v1": "DeviceClass ResourceSlice",
  "storage.k8s.io/v1": "CSIDriver CSINode VolumeAttachment VolumeAttributesClass",
}).flatMap(([apiVersion, names]) =>
  names.split(" ").map((kind) => resource(apiVersion, kind, { clusterScoped: true })),
);

/** The built-in kinds, those of the CRDs among the objects, and a guess at the kind of each other object. */
export function servedAmong(objects: readonly RawObject[], known: readonly Resource[] = []): Resource[] {
  const defined = objects.filter((object) => isKind(object, kinds.CustomResourceDefinition)).flatMap(definedBy);
  const all = [...(Object.values(kinds) as Resource[]), ...CLUSTER_SCOPED, ...known, ...defined];
  const served = new Map(all.map((kind) => [resourceName(kind), kind]));
  const types = new Map(
    objects.map(({ apiVersion = "", kind = "" }) => [`${apiVersion} ${kind}`, { apiVersion, kind }]),
  );
  for (const type of types.values()) {
    const guess = resource(type.apiVersion, type.kind, { clusterScoped: /^Cluster[A-Z]/.test(type.kind) });
    const found = [...served.values()].find((kind) => isKind(type, kind)) ?? served.get(resourceName(guess)) ?? guess;
    const { version } = splitApiVersion(type.apiVersion);
    const versions = found.versions.includes(version) ? found.versions : ([...found.versions, version] as const);
    served.set(resourceName(found), { ...found, versions });
  }
  return [...served.values()];
}

function definedBy({ spec }: RawObject): Resource[] {
  const { group, names, scope, versions } = fieldsOf(spec);
  const [kind, plural] = [textOf(fieldsOf(names)["kind"]), textOf(fieldsOf(names)["plural"])];
  const [first, ...olderVersions] = listOf(versions).flatMap((one) => textOf(fieldsOf(one)["name"]) ?? []);
  if (!kind || !first) return [];
  return [resource(`${String(group)}/${first}`, kind, { plural, olderVersions, clusterScoped: scope === "Cluster" })];
}

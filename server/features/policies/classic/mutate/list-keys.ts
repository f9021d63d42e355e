// Which lists a strategic merge joins item by item. Kyverno knows that from the schemas of Kubernetes 1.21, so it
// replaces every list of a later field, of a later version or of a custom kind.
import type { RawObject } from "../../../../kube/object.ts";

export interface Shape {
  /** Set for a list that is merged: the fields that tell its items apart. None, if the items are scalars. */
  keys?: string[];
  /** Those of the map, or of the list's items, that lead to such a list. */
  fields: Map<string, Shape>;
}

type Shapes = Record<string, Shape>;

const map = (fields: Shapes): Shape => ({ fields: new Map(Object.entries(fields)) });
const list = (keys: string[], fields: Shapes = {}): Shape => ({ ...map(fields), keys });

const NAMED = list(["name"]);
const metadata = map({ finalizers: list([]), ownerReferences: list(["uid"]) });
const conditions = list(["type"]);
const status = map({ conditions });

const containerFields = { env: NAMED, volumeMounts: list(["mountPath"]), volumeDevices: list(["devicePath"]) };
const containers = list(["name"], { ...containerFields, ports: list(["containerPort", "protocol"]) });

const podSpec = {
  containers,
  initContainers: containers,
  ephemeralContainers: list(["name"], containerFields),
  volumes: list(["name"], { ephemeral: map({ volumeClaimTemplate: map({ metadata }) }) }),
  imagePullSecrets: NAMED,
  hostAliases: list(["ip"]),
  topologySpreadConstraints: list(["topologyKey", "whenUnsatisfiable"]),
};

const template = map({ metadata, spec: map(podSpec) });

const workload = {
  spec: map({ template, jobTemplate: map({ metadata, spec: map({ template }) }) }),
  status,
};

/** Besides their metadata. */
const KINDS = new Map<string, Shapes>([
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"].map(
    (kind) => [kind, workload] as const,
  ),
  ...["Namespace", "PersistentVolumeClaim", "PodDisruptionBudget", "APIService"].map(
    (kind) => [kind, { status }] as const,
  ),
  ["Pod", { spec: map(podSpec), status: map({ conditions, podIPs: list(["ip"]) }) }],
  ["PodTemplate", { template }],
  ["Service", { spec: map({ ports: list(["port", "protocol"]) }), status }],
  ["ServiceAccount", { secrets: NAMED }],
  ["Node", { spec: map({ podCIDRs: list([]) }), status: map({ conditions, addresses: list(["type"]) }) }],
  ["CSINode", { spec: map({ drivers: NAMED }) }],
  ["MutatingWebhookConfiguration", { webhooks: NAMED }],
  ["ValidatingWebhookConfiguration", { webhooks: NAMED }],
]);

const KNOWN_VERSIONS = new RegExp(
  "^(v1|apps/v1|autoscaling/(v1|v2beta[12])|extensions/v1beta1|(batch|policy|(admissionregistration|apiextensions|" +
    "apiregistration|certificates|coordination|discovery|events|networking|node|rbac\\.authorization|scheduling|storage)" +
    "\\.k8s\\.io)/v1(beta1)?)$",
);

export function shapeOf({ apiVersion = "", kind = "" }: RawObject): Shape | undefined {
  return KNOWN_VERSIONS.test(apiVersion) ? map({ metadata, ...KINDS.get(kind) }) : undefined;
}

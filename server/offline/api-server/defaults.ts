// What the API server makes of a built-in kind as it decodes it: before any webhook, and again after each patch.
import { withoutEmptyValues } from "../../kube/defaults/empty-values.ts";
import { canonicalizeResources, fill, mapsAt } from "../../kube/defaults/fields.ts";
import { defaultVolumeClaimSpec, defaultPod, defaultTemplate } from "../../kube/defaults/pod-defaults.ts";
import type { RawObject } from "../../kube/object.ts";
import { fieldsOf, listOf, type Fields } from "../../support/json.ts";

type Defaulter = (object: RawObject, spec: Fields) => void;

const RBAC = "rbac.authorization.k8s.io";
export const TEMPLATE_GENERATION = "deprecated.daemonset.template.generation";

const DEFAULTERS: Record<string, Defaulter> = {
  "v1 ConfigMap": () => {},
  "v1 LimitRange": limitRange,
  "v1 Namespace": namespace,
  "v1 PersistentVolume": persistentVolume,
  "v1 PersistentVolumeClaim": (_, spec) => defaultVolumeClaimSpec(spec),
  "v1 Pod": defaultPod,
  "v1 ReplicationController": replicationController,
  "v1 ResourceQuota": (_, spec) => canonicalizeResources(spec, "hard"),
  "v1 Secret": secret,
  "v1 Service": service,
  "v1 ServiceAccount": () => {},
  "apps/v1 DaemonSet": daemonSet,
  "apps/v1 Deployment": deployment,
  "apps/v1 ReplicaSet": (_, spec) => workload(spec, { replicas: 1 }),
  "apps/v1 StatefulSet": statefulSet,
  "autoscaling/v2 HorizontalPodAutoscaler": autoscaler,
  "batch/v1 CronJob": cronJob,
  "batch/v1 Job": job,
  "networking.k8s.io/v1 Ingress": () => {},
  "networking.k8s.io/v1 NetworkPolicy": networkPolicy,
  "policy/v1 PodDisruptionBudget": () => {},
  [`${RBAC}/v1 ClusterRole`]: role,
  [`${RBAC}/v1 ClusterRoleBinding`]: binding,
  [`${RBAC}/v1 Role`]: role,
  [`${RBAC}/v1 RoleBinding`]: binding,
  "storage.k8s.io/v1 StorageClass": (object) =>
    fill(object, "", { reclaimPolicy: "Delete", volumeBindingMode: "Immediate" }),
};

export const typeOf = ({ apiVersion, kind }: RawObject) => `${apiVersion} ${kind}`;

export const hasDefaults = (object: RawObject) => typeOf(object) in DEFAULTERS;

/** A copy. Of any other kind, only the top level and the metadata are copied, and only the metadata is tidied. */
export function withDefaults(written: RawObject): RawObject {
  const defaulter = DEFAULTERS[typeOf(written)];
  if (!defaulter) return { ...written, metadata: withoutEmptyValues(written.metadata ?? {}) };
  const object: RawObject = { metadata: {}, ...withoutEmptyValues(written) };
  defaulter(object, fieldsOf(object["spec"]));
  return object;
}

function workload(spec: Fields, defaults: Fields): void {
  fill(spec, "", defaults);
  mapsAt(spec, "template").forEach(defaultTemplate);
}

function rollingUpdate(spec: Fields, field: string, defaults: Fields): void {
  fill(spec, "", { [field]: {} });
  fill(spec, field, { type: "RollingUpdate" });
  const rolling = mapsAt(spec, field).filter(({ type }) => type === "RollingUpdate");
  fill(rolling, "", { rollingUpdate: {} });
  fill(rolling, "rollingUpdate", defaults);
}

const templateLabels = (spec: Fields) => mapsAt(spec, "template.metadata.labels")[0];

function deployment(_: RawObject, spec: Fields): void {
  workload(spec, { replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 });
  rollingUpdate(spec, "strategy", { maxUnavailable: "25%", maxSurge: "25%" });
}

function daemonSet(object: RawObject, spec: Fields): void {
  workload(spec, { revisionHistoryLimit: 10 });
  rollingUpdate(spec, "updateStrategy", { maxUnavailable: 1, maxSurge: 0 });
  fill(object, "metadata", { annotations: {} });
  fill(object, "metadata.annotations", { [TEMPLATE_GENERATION]: "0" });
}

function statefulSet(_: RawObject, spec: Fields): void {
  workload(spec, { replicas: 1, revisionHistoryLimit: 10, podManagementPolicy: "OrderedReady", serviceName: "" });
  fill(spec, "", { updateStrategy: {}, persistentVolumeClaimRetentionPolicy: {} });
  fill(spec, "persistentVolumeClaimRetentionPolicy", { whenDeleted: "Retain", whenScaled: "Retain" });
  // Unlike the other kinds, it gets no rollingUpdate if it names the type.
  const untyped = mapsAt(spec, "updateStrategy").filter(({ type }) => !type);
  fill(untyped, "", { type: "RollingUpdate", rollingUpdate: {} });
  fill(spec, "updateStrategy.rollingUpdate", { partition: 0 });
  const volumeClaim = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: {}, status: { phase: "Pending" } };
  fill(spec, "volumeClaimTemplates", volumeClaim);
  mapsAt(spec, "volumeClaimTemplates.spec").forEach(defaultVolumeClaimSpec);
}

function replicationController(object: RawObject, spec: Fields): void {
  workload(spec, { replicas: 1, selector: templateLabels(spec) });
  fill(object, "metadata", { labels: templateLabels(spec) });
}

function job(object: RawObject, spec: Fields): void {
  workload(spec, {
    completions: "parallelism" in spec ? undefined : 1,
    parallelism: 1,
    backoffLimit: "backoffLimitPerIndex" in spec ? 2 ** 31 - 1 : 6,
    completionMode: "NonIndexed",
    manualSelector: false,
    suspend: false,
    podReplacementPolicy: spec["podFailurePolicy"] ? "Failed" : "TerminatingOrFailed",
  });
  fill(spec, "podFailurePolicy.rules.onPodConditions", { status: "True" });
  fill(object, "metadata", { labels: templateLabels(spec) });
}

function cronJob(_: RawObject, spec: Fields): void {
  fill(spec, "", {
    concurrencyPolicy: "Allow",
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  });
  fill(spec, "jobTemplate", { metadata: {} });
  fill(spec, "jobTemplate.spec.podFailurePolicy.rules.onPodConditions", { status: "True" });
  mapsAt(spec, "jobTemplate.spec.template").forEach(defaultTemplate);
}

function autoscaler(_: RawObject, spec: Fields): void {
  const cpu = { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 80 } } };
  fill(spec, "", { minReplicas: 1, metrics: [cpu] });
}

function service(_: RawObject, spec: Fields): void {
  fill(spec, "", { type: "ClusterIP", sessionAffinity: "None" });
  const { type, sessionAffinity, externalIPs, selector } = spec;
  const isExternal = type === "NodePort" || type === "LoadBalancer" || (type === "ClusterIP" && externalIPs);
  fill(spec, "", {
    externalTrafficPolicy: isExternal ? "Cluster" : undefined,
    internalTrafficPolicy: type === "ExternalName" ? undefined : "Cluster",
    allocateLoadBalancerNodePorts: type === "LoadBalancer" ? true : undefined,
    sessionAffinityConfig: { clientIP: { timeoutSeconds: 3 * 60 * 60 } },
  });
  if (sessionAffinity === "None") delete spec["sessionAffinityConfig"];
  if (Object.keys(fieldsOf(selector)).length === 0) delete spec["selector"];
  for (const port of mapsAt(spec, "ports")) fill(port, "", { protocol: "TCP", targetPort: port["port"] });
}

function networkPolicy(object: RawObject, spec: Fields): void {
  object["spec"] ??= spec;
  fill(spec, "", {
    podSelector: {},
    policyTypes: listOf(spec["egress"]).length > 0 ? ["Ingress", "Egress"] : ["Ingress"],
  });
  fill(spec, "ingress|egress.ports", { protocol: "TCP" });
}

function secret(object: RawObject): void {
  object["type"] ??= "Opaque";
  for (const [key, text] of Object.entries(fieldsOf(object["stringData"]))) {
    object["data"] = { ...fieldsOf(object["data"]), [key]: Buffer.from(String(text)).toString("base64") };
  }
  delete object["stringData"];
}

function namespace(object: RawObject): void {
  object["spec"] ??= {};
  const { metadata } = object;
  if (metadata?.name) metadata.labels = { ...metadata.labels, "kubernetes.io/metadata.name": metadata.name };
}

function persistentVolume(_: RawObject, spec: Fields): void {
  fill(spec, "", { persistentVolumeReclaimPolicy: "Retain", volumeMode: "Filesystem" });
  fill(spec, "hostPath", { type: "" });
  canonicalizeResources(spec, "capacity");
}

function limitRange(_: RawObject, spec: Fields): void {
  canonicalizeResources(spec, "limits.max|min|default|defaultRequest|maxLimitRequestRatio");
  for (const limit of mapsAt(spec, "limits").filter(({ type }) => type === "Container")) {
    const inherit = (field: string, from: string) => {
      if (limit[from]) limit[field] = { ...fieldsOf(limit[from]), ...fieldsOf(limit[field]) };
    };
    inherit("default", "max");
    inherit("defaultRequest", "default");
    inherit("defaultRequest", "min");
  }
}

/** Unlike other empty lists, this one is written out. */
function role(object: RawObject): void {
  object["rules"] ??= null;
}

function binding(object: RawObject): void {
  const people = mapsAt(object, "subjects").filter(({ kind }) => kind === "User" || kind === "Group");
  fill([...people, ...mapsAt(object, "roleRef")], "", { apiGroup: RBAC });
}

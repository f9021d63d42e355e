import type { RawObject } from "../../server/kube/object.ts";

export const REGISTRY = "registry.example.com";
export const DIGEST = `sha256:${"a".repeat(64)}`;

export type Fields = Record<string, unknown>;

/** The five rules that most teams start with. */
export const FIVE_RULES = {
  "pod-security": { level: "restricted" },
  "allowed-registries": { registries: [REGISTRY] },
  "pinned-images": {},
  "required-labels": { labels: ["team"] },
  "required-resources": {},
};

export const HARDENED = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

export function compliantContainer(name = "app"): Fields {
  return {
    name,
    image: `${REGISTRY}/shop/${name}:1.4.2`,
    resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "256Mi" } },
    securityContext: structuredClone(HARDENED),
  };
}

/** A Pod that every rule of the library passes and no mutator changes, with these fields laid over it. */
export function pod(container: Fields = {}, spec: Fields = {}, metadata: Fields = {}): RawObject {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "web", labels: { app: "web", team: "shop" }, ...metadata },
    spec: {
      securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
      containers: [{ ...compliantContainer(), readinessProbe: { tcpSocket: { port: 8080 } }, ...container }],
      ...spec,
    },
  };
}

export const WORKLOADS = {
  Deployment: "apps/v1",
  ReplicaSet: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  Job: "batch/v1",
  CronJob: "batch/v1",
  ReplicationController: "v1",
};

/** A workload of that kind whose template is the Pod. */
export function workload(kind: keyof typeof WORKLOADS, { metadata = {}, spec }: RawObject): RawObject {
  const { name, namespace, labels, annotations } = metadata;
  const head = { apiVersion: WORKLOADS[kind], kind, metadata: { name, namespace } };
  if (kind === "Job" || kind === "CronJob") {
    const template = { metadata: { labels, annotations }, spec: { ...(spec as Fields), restartPolicy: "Never" } };
    return {
      ...head,
      spec: kind === "Job" ? { template } : { schedule: "@daily", jobTemplate: { spec: { template } } },
    };
  }
  const matchLabels = { app: "web" };
  const template = { metadata: { labels: { ...labels, ...matchLabels }, annotations }, spec };
  return { ...head, spec: { selector: kind === "ReplicationController" ? matchLabels : { matchLabels }, template } };
}

export function object(apiVersion: string, kind: string, fields: Fields = {}): RawObject {
  return { apiVersion, kind, ...fields, metadata: { name: "web", ...(fields["metadata"] as Fields) } };
}

// The kinds that make Pods, and where each keeps its template.
import type { RawObject } from "../kube/object.ts";
import { fieldsOf, isFields } from "../support/json.ts";

const TEMPLATE = ["spec", "template"];

export const TEMPLATE_PATHS = {
  Pod: [] as string[],
  Deployment: TEMPLATE,
  ReplicaSet: TEMPLATE,
  StatefulSet: TEMPLATE,
  DaemonSet: TEMPLATE,
  Job: TEMPLATE,
  CronJob: ["spec", "jobTemplate", ...TEMPLATE],
  ReplicationController: TEMPLATE,
};

export const CONTAINER_LISTS = ["containers", "initContainers", "ephemeralContainers"] as const;

export type PodKind = keyof typeof TEMPLATE_PATHS;

/** What a workload's controller creates, down to the Pods. */
export function kindsCreatedBy(workload: string): string[] {
  return [...({ Deployment: ["ReplicaSet"], CronJob: ["Job"] }[workload] ?? []), "Pod"];
}

/** The Pod that a workload's controller would send. */
export function podFrom(workload: RawObject, template: unknown): RawObject | undefined {
  if (!isFields(template)) return undefined;
  const { namespace, name, generateName = "" } = workload.metadata ?? {};
  const metadata = { ...fieldsOf(template["metadata"]), namespace, generateName: name ? `${name}-` : generateName };
  return { apiVersion: "v1", kind: "Pod", metadata, spec: fieldsOf(template["spec"]) };
}

/** Such a Pod as a condition in the API server sees it, without what `podFrom` adds. */
export function templateOf({ metadata, spec }: RawObject): RawObject {
  return { metadata: { ...metadata, namespace: undefined, generateName: undefined }, spec };
}

/** The spec of a valid workload of that kind, around a Pod. */
export function specAround(pod: RawObject, kind: Exclude<PodKind, "Pod">): object {
  const selector = { "gatehouse.dev/probe": "true" };
  const metadata = { labels: { ...pod.metadata?.labels, ...selector }, annotations: pod.metadata?.annotations };
  const { restartPolicy, activeDeadlineSeconds: _, ...spec } = fieldsOf(pod["spec"]);
  const job = {
    template: { metadata, spec: { ...spec, restartPolicy: restartPolicy === "OnFailure" ? restartPolicy : "Never" } },
  };
  if (kind === "Job") return job;
  if (kind === "CronJob") return { schedule: "0 0 * * *", jobTemplate: { spec: job } };
  const template = { metadata, spec };
  return { selector: kind === "ReplicationController" ? selector : { matchLabels: selector }, template };
}

// The status of a built-in object that no controller has seen yet.
import { copyOf, mapsAt } from "../../kube/defaults/fields.ts";
import type { RawObject } from "../../kube/object.ts";
import { nanosOf } from "../../kube/quantity.ts";
import { fieldsOf, type Fields } from "../../support/json.ts";
import { hasDefaults } from "./defaults.ts";

const EMPTY: Record<string, Fields> = {
  CronJob: {},
  DaemonSet: { currentNumberScheduled: 0, desiredNumberScheduled: 0, numberMisscheduled: 0, numberReady: 0 },
  Deployment: {},
  HorizontalPodAutoscaler: { currentMetrics: null, desiredReplicas: 0 },
  Ingress: { loadBalancer: {} },
  Job: {},
  Namespace: { phase: "Active" },
  PersistentVolume: { phase: "Pending" },
  PersistentVolumeClaim: { phase: "Pending" },
  Pod: {},
  PodDisruptionBudget: { currentHealthy: 0, desiredHealthy: 0, disruptionsAllowed: 0, expectedPods: 0 },
  ReplicaSet: { replicas: 0 },
  ReplicationController: { replicas: 0 },
  ResourceQuota: {},
  Service: { loadBalancer: {} },
  StatefulSet: { availableReplicas: 0, replicas: 0 },
};

export function emptyStatusOf(object: RawObject): Fields | undefined {
  return hasDefaults(object) ? EMPTY[object.kind ?? ""] : undefined;
}

/** It replaces whatever status was written. */
export function initialStatusOf(object: RawObject): Fields | undefined {
  if (object.kind === "PersistentVolumeClaim") return {};
  if (object.kind !== "Pod") return copyOf(emptyStatusOf(object));
  return { phase: "Pending", qosClass: qosClassOf(fieldsOf(object["spec"])) };
}

function qosClassOf(spec: Fields): string {
  const all = mapsAt(spec, spec["resources"] ? "resources" : "containers|initContainers.resources");
  const amounts = all.flatMap(({ requests, limits }) =>
    ["cpu", "memory"].map((name) => ({
      request: nanosOf(fieldsOf(requests)[name]),
      limit: nanosOf(fieldsOf(limits)[name]),
    })),
  );
  if (amounts.every(({ request, limit }) => !request && !limit)) return "BestEffort";
  return amounts.every(({ request, limit }) => limit && request === limit) ? "Guaranteed" : "Burstable";
}

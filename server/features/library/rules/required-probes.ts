// A workload that runs until it is stopped says when its Pods are ready, so that a rollout waits for them.
import { definePodRule } from "../../../api.ts";
import { BARE_POD } from "../shared/probe.ts";

export const requiredProbes = definePodRule({
  name: "required-probes",
  severity: "low",
  category: "Workloads",
  optIn: true,
  codes: ["readiness"],
  kinds: ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController"],

  validate({ spec }) {
    // One is enough, since a log shipper beside the server has nothing to be ready for.
    if (spec.containers.some(({ readinessProbe }) => readinessProbe)) return [];
    return [
      {
        code: "readiness",
        field: "spec.containers[0].readinessProbe",
        message: "No container has a readiness probe, so a Pod counts as ready as soon as it starts.",
        remedy: 'Give the main container one, such as "readinessProbe: {httpGet: {path: /healthz, port: 8080}}".',
      },
    ];
  },

  skipIf: "object.spec.containers.exists(c, has(c.readinessProbe))",

  probe: { object: BARE_POD },
});

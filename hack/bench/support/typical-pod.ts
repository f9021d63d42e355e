import { pathOf, type KubeClient } from "../../../server/kube/client.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import type { RawObject } from "../../../server/kube/object.ts";
import { compliantContainer, pod, type Fields } from "../../../test/library/objects.ts";

/** A compliant Pod as a ReplicaSet makes it: a server and a sidecar, with ports, probes, variables and volumes. */
export function typicalPod(name: string, namespace: string, server: Fields = {}): RawObject {
  const volumeMounts = [{ name: "token", mountPath: "/var/run/secrets/token", readOnly: true }];
  const containers = [
    {
      ...compliantContainer(),
      ports: [{ name: "http", containerPort: 8080 }],
      env: [{ name: "LOG_LEVEL", value: "info" }],
      readinessProbe: { httpGet: { path: "/readyz", port: "http" } },
      livenessProbe: { httpGet: { path: "/livez", port: "http" } },
      volumeMounts: [...volumeMounts, { name: "config", mountPath: "/etc/app" }],
      ...server,
    },
    { ...compliantContainer("logs"), volumeMounts },
  ];
  const volumes = [
    { name: "config", configMap: { name: "web" } },
    { name: "token", projected: { sources: [{ downwardAPI: { items: [NAMESPACE_FILE] } }] } },
  ];
  return pod({}, { containers, volumes }, { name, namespace, annotations: { "prometheus.io/scrape": "true" } });
}

const NAMESPACE_FILE = { path: "namespace", fieldRef: { fieldPath: "metadata.namespace" } };

export const WRITES_IN_A_ROUND = 100;

/**
 * Each way is a namespace. They take turns write by write, in a changing order, so that a slow spell or a slow
 * neighbour falls on all. Their number must be prime, so that every stride visits every way.
 */
export async function timeRound<Way extends string>(
  client: KubeClient,
  ways: readonly Way[],
  label: string,
  servers: Partial<Record<Way, Fields>> = {},
): Promise<Record<Way, number[]>> {
  const times = Object.fromEntries(ways.map((way) => [way, [] as number[]])) as Record<Way, number[]>;
  for (let index = 0; index < WRITES_IN_A_ROUND; index++) {
    const stride = 1 + (index % (ways.length - 1));
    for (const way of ways.map((_, turn) => ways[(index + turn * stride) % ways.length] as Way)) {
      const body = typicalPod(`web-${label}-${index}`, way, servers[way]);
      const startedAt = performance.now();
      await client.call({ method: "POST", path: pathOf(kinds.Pod, { namespace: way }), body });
      times[way].push(performance.now() - startedAt);
    }
  }
  return times;
}

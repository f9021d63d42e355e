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

import type { KubeClient } from "../kube/client.ts";
import { REPLICAS_ANNOTATION, SYSTEM_NAMESPACE, WEBHOOK } from "../kube/names.ts";
import type { Replica } from "../kube/replicas.ts";
import { SERVICES } from "../kube/resources.ts";
import { FIELD_MANAGER } from "./install.ts";
import { LOOPBACK } from "./ports.ts";

/**
 * Points the webhook's Service at the forwarder, and lists the replicas behind it.
 *
 * Called through a Service, the API server speaks HTTP/1.1 and checks the Service's name, as it does in a cluster.
 */
export async function publishService(client: KubeClient, forwarderPort: number, replicas: Replica[]): Promise<void> {
  const annotations = { [REPLICAS_ANNOTATION]: JSON.stringify(replicas) };
  const service = {
    metadata: { namespace: SYSTEM_NAMESPACE, name: WEBHOOK, annotations },
    spec: { type: "ExternalName", externalName: LOOPBACK, ports: [{ name: "admission", port: forwarderPort }] },
  };
  await client.apply(SERVICES, service, FIELD_MANAGER);
}

import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { REPLICAS_ANNOTATION, type Replica } from "../../probe/replicas.ts";
import { FIELD_MANAGER } from "../install/install.ts";
import { LOOPBACK } from "../ports.ts";

/**
 * Points the webhook's Service at the forwarder, and lists the replicas behind it.
 *
 * Called through a Service, the API server speaks HTTP/1.1 and checks the Service's name, as it does in a cluster.
 */
export async function publishService(client: KubeClient, forwarderPort: number, replicas: Replica[]): Promise<void> {
  const annotations = { [REPLICAS_ANNOTATION]: JSON.stringify(replicas) };
  const service = {
    metadata: { namespace: DEFAULT_INSTALLATION.namespace, name: DEFAULT_INSTALLATION.webhook, annotations },
    spec: { type: "ExternalName", externalName: LOOPBACK, ports: [{ name: "admission", port: forwarderPort }] },
  };
  await client.apply(kinds.Service, service, FIELD_MANAGER);
}

import { DEFAULT_INSTALLATION } from "../../server/config/installation.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";

/** Stores the pod that a ReplicaSet would. No kubelet is here to run it. */
export async function createWebhookPod(client: KubeClient, name: string, image: string): Promise<void> {
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const { namespace, webhook } = DEFAULT_INSTALLATION;
  await client.create(kinds.Pod, {
    metadata: { namespace, name, labels: { "app.kubernetes.io/component": "webhook" } },
    spec: { serviceAccountName: webhook, containers: [{ name: "webhook", image, securityContext }] },
  });
}

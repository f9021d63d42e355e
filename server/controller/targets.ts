import type { KubeClient } from "../kube/client.ts";
import { SERVER_NAME, SYSTEM_NAMESPACE, WEBHOOK } from "../kube/names.ts";
import { findReplicas, type Replica } from "../kube/replicas.ts";
import { SECOND } from "../support/time.ts";

/** A healthy replica answers in milliseconds. One that takes this long is asked again in the next pass. */
export const REPLICA_TIMEOUT = 3 * SECOND;

export function findWebhookReplicas(client: KubeClient, signal: AbortSignal): ReturnType<typeof findReplicas> {
  return findReplicas(client, { namespace: SYSTEM_NAMESPACE, name: WEBHOOK }, signal);
}

/** A replica as the API server would reach it if it trusted `ca`. */
export function targetOf({ host, port }: Replica, ca: string) {
  return { host, port, serverName: SERVER_NAME, ca };
}

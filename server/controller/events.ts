import { createHash } from "node:crypto";
import { FIELD_MANAGER } from "../config/installation.ts";
import { hasStatus, type KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/object.ts";
import { truncate } from "../support/text.ts";
import type { ControllerContext } from "./duty.ts";

export interface EventFields {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** Tells this occurrence from an earlier one with the same words. The object's resourceVersion unless given. */
  occurrence?: string;
}

/** Records an Event on an object. Its name follows from its content, so two leaders record it once. */
export async function recordEvent(
  client: KubeClient,
  { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion } = {} }: KubeObject,
  { type, reason, message, occurrence = resourceVersion }: EventFields,
  signal?: AbortSignal,
): Promise<void> {
  const digest = createHash("sha256").update(JSON.stringify([uid, name, occurrence, reason, message]));
  const now = new Date();
  const event = {
    // The API keeps Events about cluster-scoped objects in the default namespace.
    metadata: { name: `gatehouse.${digest.digest("hex").slice(0, 24)}`, namespace: namespace ?? "default" },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    type,
    reason,
    message: truncate(message, 1024),
    source: { component: FIELD_MANAGER },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await client.create(kinds.Event, event, { signal }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

/** Records an Event about the installation as a whole, on the webhook's Service. */
export async function recordServiceEvent(
  { client, installation }: ControllerContext,
  fields: EventFields,
  signal: AbortSignal,
): Promise<void> {
  const metadata = { namespace: installation.namespace, name: installation.webhook };
  const service = await client.get(kinds.Service, metadata, { signal });
  await recordEvent(client, service ?? { apiVersion: "v1", kind: "Service", metadata }, fields, signal);
}

import type { KubeObject, Resource } from "../admission/object.ts";
import { WatchCache } from "../kube/cache.ts";
import { hasStatus, type Selection } from "../kube/client.ts";
import { CA_SECRET, CONFIGURATION, LEAF_SECRET, SYSTEM_NAMESPACE, WEBHOOK } from "../kube/names.ts";
import { WorkQueue } from "../kube/queue.ts";
import {
  ENDPOINT_SLICES,
  MUTATING_CONFIGURATIONS,
  SECRETS,
  SERVICES,
  VALIDATING_CONFIGURATIONS,
} from "../kube/resources.ts";
import { messageOf } from "../support/errors.ts";
import type { ControllerContext } from "./duty.ts";

export type Trigger = [Resource<KubeObject>, Selection];

// RBAC grants these objects by name, and a watch must select the same name.
const named = (name: string): Selection => ({ namespace: SYSTEM_NAMESPACE, fieldSelector: `metadata.name=${name}` });

export const SECRET_CHANGES: Trigger[] = [
  [SECRETS, named(CA_SECRET)],
  [SECRETS, named(LEAF_SECRET)],
];

export const CONFIGURATION_CHANGES: Trigger[] = [
  [MUTATING_CONFIGURATIONS, named(CONFIGURATION)],
  [VALIDATING_CONFIGURATIONS, named(CONFIGURATION)],
];

export const REPLICA_CHANGES: Trigger[] = [
  [SERVICES, named(WEBHOOK)],
  [ENDPOINT_SLICES, { namespace: SYSTEM_NAMESPACE, labelSelector: `kubernetes.io/service-name=${WEBHOOK}` }],
];

/**
 * Runs `pass` now, after each change to a trigger, and after the milliseconds that it returns; never two at once.
 * The watches only wake it. It reads what it needs live, so a slow watch cannot make it act on old state.
 */
export async function reconcile(
  { client, log }: ControllerContext,
  triggers: Trigger[],
  pass: (signal: AbortSignal) => Promise<number>,
  signal: AbortSignal,
): Promise<void> {
  const queue = new WorkQueue({
    workers: 1,
    handle: () => pass(signal),
    onError: (_, error) => log[hasStatus(error, 409) ? "debug" : "warn"]({ error: messageOf(error) }, "will try again"),
  });
  const wake = () => queue.add("pass");
  const watches = triggers.map(([resource, selection]) => {
    const cache = new WatchCache(client, resource, { ...selection, log, keep: () => true });
    cache.onChange(wake);
    return cache.run(signal);
  });
  wake();
  await Promise.all([queue.run(signal), ...watches]);
}

import type { Installation } from "../config/installation.ts";
import { WatchCache } from "../kube/cache.ts";
import { hasStatus, type Selection } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject, Resource } from "../kube/object.ts";
import { WorkQueue } from "../kube/queue.ts";
import { messageOf } from "../support/errors.ts";
import type { ControllerContext } from "./duty.ts";

export type Trigger = [Resource<KubeObject>, Selection];

// RBAC grants these objects by name, and a watch must select the same name.
const named = (name: string, namespace?: string): Selection => ({ namespace, fieldSelector: `metadata.name=${name}` });

export const secretChanges = ({ namespace, caSecret, leafSecret }: Installation): Trigger[] => [
  [kinds.Secret, named(caSecret, namespace)],
  [kinds.Secret, named(leafSecret, namespace)],
];

export const configurationChanges = ({ name }: Installation): Trigger[] => [
  [kinds.MutatingWebhookConfiguration, named(name)],
  [kinds.ValidatingWebhookConfiguration, named(name)],
];

export const replicaChanges = ({ namespace, webhook }: Installation): Trigger[] => [
  [kinds.Service, named(webhook, namespace)],
  [kinds.EndpointSlice, { namespace, labelSelector: `kubernetes.io/service-name=${webhook}` }],
];

/**
 * Runs `pass` now, after each change to a trigger or call of `wake`, and after the milliseconds that it returns; never
 * two at once. The watches only wake it. It reads what it needs live, so a slow watch cannot make it act on old state.
 */
export async function reconcile(
  { client, log }: ControllerContext,
  triggers: Trigger[],
  pass: (signal: AbortSignal, wake: () => void) => Promise<number>,
  signal: AbortSignal,
): Promise<void> {
  const queue = new WorkQueue({
    workers: 1,
    handle: () => pass(signal, wake),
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

// The one reader of webhook configurations, for the controller and the gate.
import type { V1MutatingWebhook } from "@kubernetes/client-node";
import type { Phase } from "../entries/entry.ts";
import type { KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import type { KubeObject, Metadata, Resource } from "../kube/object.ts";

/** An item of `webhooks`. A validating one is the same, less `reinvocationPolicy`. */
export type Webhook = Pick<V1MutatingWebhook, keyof V1MutatingWebhook>;

/** A webhook configuration of either kind. */
export interface Configuration extends KubeObject {
  metadata?: Metadata & { managedFields?: { manager?: string; fieldsV1?: unknown }[] };
  webhooks?: Webhook[];
}

export const CONFIGURATIONS: Record<Phase, Resource<Configuration>> = {
  mutate: kinds.MutatingWebhookConfiguration,
  validate: kinds.ValidatingWebhookConfiguration,
};

export function phaseOf({ kind }: Configuration): Phase {
  return kind === CONFIGURATIONS.mutate.kind ? "mutate" : "validate";
}

/** Those of that name that exist, the mutating one first. It needs no right to list. */
export async function getConfigurations(
  client: KubeClient,
  name: string,
  signal: AbortSignal,
): Promise<Configuration[]> {
  const found = await Promise.all(Object.values(CONFIGURATIONS).map((kind) => client.get(kind, { name }, { signal })));
  return found.filter((configuration) => configuration !== undefined);
}

export async function listConfigurations(
  client: KubeClient,
  options: { labelSelector?: string; signal: AbortSignal },
): Promise<Configuration[]> {
  return (await Promise.all(Object.values(CONFIGURATIONS).map((kind) => client.list(kind, options)))).flat();
}

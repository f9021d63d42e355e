import { DISABLED_ANNOTATION } from "../config/installation.ts";
import { connect } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { kinds } from "../kube/kinds.ts";
import { UsageError } from "../support/errors.ts";
import { pause } from "../support/time.ts";

export interface SwitchOffFlags extends ClusterFlags {
  /** Milliseconds. */
  settleTime: number;
}

/** Empties an installation's webhook configurations, and keeps its controller from filling them again. */
export async function run(name: string, flags: SwitchOffFlags): Promise<void> {
  const client = await connect(flags);
  const patch = { metadata: { annotations: { [DISABLED_ANNOTATION]: "true" } }, webhooks: [] };
  // Flux reverts the fields that kubectl's managers set, and leaves this one's.
  const query = { fieldManager: "emergency-switch" };
  try {
    for (const kind of [kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration]) {
      const configuration = await client.get(kind, { name });
      // One that is gone calls nobody, and must not hold up an uninstall.
      if (!configuration) {
        console.log(`${kind.kind} ${name} does not exist`);
        continue;
      }
      if (configuration.metadata?.labels?.["app.kubernetes.io/name"] !== "gatehouse") {
        throw new UsageError(`${kind.kind} ${name} is not Gatehouse's. Give the name of an installation.`);
      }
      await client.patch(kind, { name }, "merge", patch, { query });
      console.log(`${kind.kind} ${name} is switched off`);
    }
  } finally {
    await client.close();
  }
  // No API server says when it has seen the change.
  await pause(flags.settleTime);
}

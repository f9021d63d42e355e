// The one replica of a system that is timed through its API server.
import { LOOPBACK } from "../../../server/dev/ports.ts";
import { publishService } from "../../../server/dev/service/service.ts";
import type { System } from "../../../server/dev/system.ts";
import { waitUntil } from "../../../server/dev/wait.ts";
import { waitForAdmission } from "../../../server/gate/gate.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import { CONFIGURATION } from "../../../test/names.ts";

export function replicaOf({ replicas }: System) {
  const [replica] = replicas.members;
  if (!replica) throw new Error("there is no replica");
  return replica;
}

/** kube-proxy works in the kernel, so the forwarder's hop is no part of the cost. */
export async function bypassForwarder(system: System): Promise<void> {
  const { client } = system;
  const { port, program } = replicaOf(system);
  await publishService(client, port, [{ name: program.name, host: LOOPBACK, port, ready: true, terminating: false }]);
  await waitUntil("the entries name the replica's port", async () => {
    const configuration = await client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION });
    return configuration?.webhooks?.every(({ clientConfig }) => clientConfig.service?.port === port) === true;
  });
  await waitForAdmission({ client });
}

/** How many reviews it has answered, of those whose metric's labels contain this text. */
export async function countReviews(system: System, labels = ""): Promise<number> {
  const page = await (await fetch(`http://${LOOPBACK}:${replicaOf(system).metricsPort}/metrics`)).text();
  return [...page.matchAll(/^gatehouse_reviews_total\{(.*)\} (\d+)$/gm)]
    .filter(([, own]) => own?.includes(labels))
    .reduce((sum, [, , count]) => sum + Number(count), 0);
}

import type { KubeClient } from "../../../server/kube/client.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import { admittedWrite, startWriting } from "../../../test/load/writers.ts";

const THINK_TIME = 20;

/** Creates ConfigMaps from that many writers at once, for as long as the work takes. */
export async function whileCreatingConfigMaps<T>(client: KubeClient, writers: number, work: () => Promise<T>) {
  const write = admittedWrite("a ConfigMap", (name) =>
    client.create(kinds.ConfigMap, { metadata: { namespace: "default", name } }),
  );
  const { tally, stop } = startWriting([write], { writers, thinkTime: THINK_TIME });
  const result = await work().finally(stop);
  return { result, sent: tally.writes, failures: tally.failures.map(({ problem }) => problem) };
}

import { expect, onTestFinished } from "vitest";
import { routingObject } from "../../server/features/hostnames/rules/shared/samples.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { resource } from "../../server/kube/object.ts";
import { dryRunOn, startWriting, type FailedWrite, type Verdict, type Write } from "../load/writers.ts";

const CONFIG_MAPS = resource("v1", "ConfigMap");
const INGRESSES = resource("networking.k8s.io/v1", "Ingress");
const ingress = routingObject(INGRESSES, "www.shop.example.com");
const labels = { draft: "true" };

/** Each write, with its verdict and words from its answer. The namespace `shop` must hold shop.example.com. */
const WRITES = [
  { kind: CONFIG_MAPS, namespace: "shop", object: {}, verdict: "admitted", words: '"stamped":"true"' },
  {
    kind: CONFIG_MAPS,
    namespace: "shop",
    object: { data: { password: "x" } },
    verdict: "refused",
    words: "is a password",
  },
  { kind: CONFIG_MAPS, namespace: "shop", object: {}, labels, verdict: "refused", words: "is a draft" },
  { kind: INGRESSES, namespace: "shop", object: ingress, verdict: "admitted", words: "www.shop" },
  { kind: INGRESSES, namespace: "shop", object: ingress, labels, verdict: "refused", words: "is a draft" },
  { kind: INGRESSES, namespace: "blog", object: ingress, verdict: "refused", words: "hostname-ownership" },
];

/** Sends each write again and again, with no retry. Stopping it gives every answer that was not the right one. */
export function startLoad(client: KubeClient): () => Promise<FailedWrite[]> {
  const writes = WRITES.map(({ kind, namespace, object, labels, verdict, words }): Write => {
    async function send() {
      const reply = await dryRunOn(client, kind, { ...object, metadata: { namespace, name: "load", labels } });
      const text = JSON.stringify(reply.body);
      if (text.includes(words)) return reply;
      throw new Error(`wanted ${words}, got ${reply.status} ${reply.warnings.join()} ${text.slice(0, 300)}`);
    }
    return { name: `${kind.kind} in ${namespace}`, send, expected: [verdict as Verdict] };
  });
  const { tally, stop } = startWriting(writes, { writers: writes.length });
  onTestFinished(stop);

  return async () => {
    // Some writes must meet the final state too.
    const goal = tally.writes + 5 * writes.length;
    await expect.poll(() => tally.writes).toBeGreaterThan(goal);
    await stop();
    return tally.failures;
  };
}

import { expect, onTestFinished } from "vitest";
import { admittedWrite, startWriting, WRITERS } from "../../../test/load/writers.ts";
import { DOMAINS, HTTP_ROUTES } from "../../features/hostnames/model/resources.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";

/** How often the API server has called the HTTPRoute entry, by its own count. */
async function webhookCalls(client: KubeClient): Promise<number> {
  const metrics = await client.call<string>({ path: "/metrics" });
  const series = metrics.matchAll(/^apiserver_admission_webhook_request_total\{.*name="httproutes\..*\} (\d+)$/gm);
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Eight writers that each give a route a new hostname, again and again, with no retry. */
export async function startTraffic(client: KubeClient, namespace: string) {
  const domainName = `${namespace}.example.net`;
  await client.create(kinds.Namespace, { metadata: { name: namespace } });
  await client.create(DOMAINS, { metadata: { namespace, name: "traffic" }, spec: { domainName } });
  const claimed = async () => (await client.get(DOMAINS, { namespace, name: "traffic" })).status?.conditions[0].status;
  await expect.poll(claimed).toBe("True");

  const callsBefore = await webhookCalls(client);
  const newHostname = admittedWrite("a new hostname", (label, name) => {
    const route = { metadata: { namespace, name }, spec: { hostnames: [`${label}.${domainName}`] } };
    return client.apply(HTTP_ROUTES, route, "traffic");
  });
  const { tally, stop } = startWriting([newHostname]);
  onTestFinished(stop);

  return {
    /** Resolves once every writer has had the time for several more writes. */
    async flowing() {
      const goal = tally.writes + 5 * WRITERS;
      await expect.poll(() => tally.writes).toBeGreaterThan(goal);
    },
    /** Stops the writers, checks that every write went to the webhook, and returns the failures. */
    async stop() {
      await stop();
      const { writes, failures } = tally;
      expect((await webhookCalls(client)) - callsBefore).toBeGreaterThanOrEqual(writes - failures.length);
      return failures;
    },
  };
}

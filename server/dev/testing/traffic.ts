import { expect, onTestFinished } from "vitest";
import { DOMAINS, HTTP_ROUTES } from "../../features/hostnames/model/resources.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";

const WRITERS = 8;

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
  const failures: string[] = [];
  let started = 0;
  let running = true;
  onTestFinished(() => void (running = false));

  const writers = Array.from({ length: WRITERS }, async (_, writer) => {
    const metadata = { namespace, name: `writer-${writer}` };
    while (running) {
      const route = { metadata, spec: { hostnames: [`write-${started++}.${domainName}`] } };
      await client.apply(HTTP_ROUTES, route, "traffic").catch((error) => failures.push(error.message));
    }
  });

  return {
    /** Resolves once every writer has had the time for several more writes. */
    async flowing() {
      const goal = started + 5 * WRITERS;
      await expect.poll(() => started).toBeGreaterThan(goal);
    },
    /** Stops the writers, checks that every write went to the webhook, and returns the failures. */
    async stop() {
      running = false;
      await Promise.all(writers);
      expect((await webhookCalls(client)) - callsBefore).toBeGreaterThanOrEqual(started - failures.length);
      return failures;
    },
  };
}

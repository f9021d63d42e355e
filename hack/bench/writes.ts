// What Gatehouse adds to a write, beside what any webhook adds, taking turns on one API server.
import { parseArgs } from "node:util";
import type { System } from "../../server/dev/system.ts";
import { HTTP_ROUTES } from "../../server/features/hostnames/model/resources.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { createDomain, route, ROUTES_PATH } from "../../test/review-fixtures.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine, need } from "./support/machine.ts";
import { bypassForwarder, countReviews } from "./support/replica.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { WEBHOOKS, webhookSwitch, type Webhook } from "./support/switch.ts";

const NAMESPACE = "team-a";
const OWNED = `${NAMESPACE}.example.com`;
const WRITES_IN_A_ROUND = 100;

/** V8 takes some thousands of calls to optimise a path, and a replica in service has long since had them. */
const WARM_UP_WRITES = 3000;

export function run(args: string[]): Promise<boolean> {
  need("taskset");
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "15" } } });
  const gatewayCrds = process.env["GATEWAY_API_CRDS"];

  return withLifetime(async (lifetime) => {
    const system = await startSystem({ replicas: 1, controllers: 1, gatewayCrds, durable: true });
    lifetime.onStop(system.stop);
    await bypassForwarder(system);
    const reviews = () => countReviews(system, `path="${ROUTES_PATH}",result="admitted"`);
    const use = await webhookSwitch(system, lifetime);
    await system.client.create(kinds.Namespace, { metadata: { name: NAMESPACE } });
    await createDomain(system.client, NAMESPACE, OWNED);

    async function timeCreates(webhook: Webhook, label: string, count = WRITES_IN_A_ROUND) {
      await use(webhook, route(NAMESPACE, "example.org"));
      return createRoutes(system, `${webhook}-${label}`, count);
    }
    await timeCreates("bare", "warm-up", WARM_UP_WRITES);
    await timeCreates("gatehouse", "warm-up", WARM_UP_WRITES);

    const rounds: Record<Webhook, number[]>[] = [];
    const reviewsBefore = await reviews();
    for (let round = 0; round < Number(values.rounds); round++) {
      rounds.push({
        none: await timeCreates("none", `${round}`),
        bare: await timeCreates("bare", `${round}`),
        gatehouse: await timeCreates("gatehouse", `${round}`),
      });
    }
    const reviewsOfCreates = (await reviews()) - reviewsBefore;

    for (let weight = 0; weight < WRITES_IN_A_ROUND; weight++) {
      const patch = [{ op: "replace", path: "/spec/rules/0/backendRefs/0/weight", value: weight }];
      await system.client.patch(HTTP_ROUTES, { namespace: NAMESPACE, name: "gatehouse-warm-up-0" }, "json", patch);
    }
    const reviewsOfUpdates = (await reviews()) - reviewsBefore - reviewsOfCreates;

    const timesOf = (webhook: Webhook) => rounds.flatMap((round) => round[webhook]);
    const ratioOf = (webhook: Webhook) => median(rounds.map((round) => median(round[webhook]) / median(round.none)));
    const crds = gatewayCrds ? "the real CRDs" : "stand-in CRDs, which validate less and so make the ratio worse";
    console.log(`\nOne writer, ${rounds.length} rounds of ${WRITES_IN_A_ROUND}, ${crds}. ${describeMachine()}.`);
    printTable(
      WEBHOOKS.map((webhook) => ({
        Webhook: webhook,
        "p50 ms": figure(median(timesOf(webhook)), 2),
        "p99 ms": figure(quantile(timesOf(webhook), 0.99), 2),
        "Median, over none": figure(ratioOf(webhook), 2),
      })),
    );
    return judge([
      { what: "median create, over that with no webhook", value: ratioOf("gatehouse"), atMost: 1.15 },
      { what: "reviews for each checked create", value: reviewsOfCreates / timesOf("gatehouse").length, atLeast: 1 },
      { what: "reviews of updates that keep their hostnames", value: reviewsOfUpdates, atMost: 0 },
    ]);
  });
}

/** Milliseconds for each create. */
async function createRoutes({ client }: System, label: string, count: number): Promise<number[]> {
  const times = [];
  for (let index = 0; index < count; index++) {
    const name = `${label}-${index}`;
    const object = route(NAMESPACE, `${name}.${OWNED}`);
    const startedAt = performance.now();
    await client.create(HTTP_ROUTES, { ...object, metadata: { ...object.metadata, name } });
    times.push(performance.now() - startedAt);
  }
  return times;
}

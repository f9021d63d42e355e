// What Gatehouse adds to a write, on one API server whose emergency switch is thrown every other round.
import { parseArgs } from "node:util";
import { HTTP_ROUTES } from "../../server/admission/resources.ts";
import { publishService } from "../../server/dev/service.ts";
import { LOOPBACK } from "../../server/dev/ports.ts";
import { startSystem, type System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { waitForAdmission } from "../../server/gate/gate.ts";
import { pathOf } from "../../server/kube/client.ts";
import { CONFIGURATION, DISABLED_ANNOTATION } from "../../server/kube/names.ts";
import { NAMESPACES, VALIDATING_CONFIGURATIONS } from "../../server/kube/resources.ts";
import { createDomain, route, ROUTES_PATH } from "../../server/webhook/testing/fixtures.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";

const NAMESPACE = "team-a";
const OWNED = "shop.example.com";
const WRITES_IN_A_ROUND = 100;

/** V8 takes some thousands of calls to optimise a path, and a replica in service has long since had them. */
const WARM_UP_WRITES = 3000;

export async function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "15" } } });
  const gatewayCrds = process.env["GATEWAY_API_CRDS"];
  const system = await startSystem({ replicas: 1, controllers: 1, gatewayCrds });
  try {
    const reviews = await bypassForwarder(system);
    await system.client.create(NAMESPACES, { metadata: { name: NAMESPACE } });
    await createDomain(system.client, NAMESPACE, OWNED);
    await createRoutes(system, "warm-up", WARM_UP_WRITES);

    const rounds = [];
    const reviewsBefore = await reviews();
    for (let round = 0; round < Number(values.rounds); round++) {
      await switchGatehouse(system, "off");
      const without = await createRoutes(system, `off-${round}`);
      await switchGatehouse(system, "on");
      rounds.push({ without, checked: await createRoutes(system, `on-${round}`) });
    }
    const reviewsOfCreates = (await reviews()) - reviewsBefore;

    for (let weight = 0; weight < WRITES_IN_A_ROUND; weight++) {
      const patch = [{ op: "replace", path: "/spec/rules/0/backendRefs/0/weight", value: weight }];
      await system.client.patch(HTTP_ROUTES, { namespace: NAMESPACE, name: "warm-up-0" }, "json", patch);
    }
    const reviewsOfUpdates = (await reviews()) - reviewsBefore - reviewsOfCreates;

    const crds = gatewayCrds ? "the real CRDs" : "stand-in CRDs, which validate less and so make the ratio worse";
    console.log(`\nOne writer, ${rounds.length} rounds of ${WRITES_IN_A_ROUND}, ${crds}. ${describeMachine()}.`);
    const [without, checked] = [rounds.flatMap((it) => it.without), rounds.flatMap((it) => it.checked)];
    printTable([rowOf("Without Gatehouse", without), rowOf("With Gatehouse", checked)]);
    const ratio = median(rounds.map((round) => median(round.checked) / median(round.without)));
    return judge([
      { what: "median create, over that without Gatehouse", value: ratio, atMost: 1.15 },
      { what: "reviews for each checked create", value: reviewsOfCreates / checked.length, atLeast: 1 },
      { what: "reviews of updates that keep their hostnames", value: reviewsOfUpdates, atMost: 0 },
    ]);
  } finally {
    await system.stop();
  }
}

function rowOf(name: string, times: number[]) {
  return { "HTTPRoute create": name, "p50 ms": figure(median(times), 2), "p99 ms": figure(quantile(times, 0.99), 2) };
}

/** kube-proxy works in the kernel, so the forwarder's hop is no part of the cost. Returns a count of admitted routes. */
async function bypassForwarder({ client, replicas }: System): Promise<() => Promise<number>> {
  const [replica] = replicas.members;
  if (!replica) throw new Error("there is no replica");
  const { port, program, metricsPort } = replica;
  await publishService(client, port, [{ name: program.name, host: LOOPBACK, port, ready: true, terminating: false }]);
  await waitUntil("the entries name the replica's port", async () => {
    const configuration = await client.get(VALIDATING_CONFIGURATIONS, { name: CONFIGURATION });
    return configuration?.webhooks?.every(({ clientConfig }) => clientConfig.service?.port === port) === true;
  });
  await waitForAdmission({ client });

  return async () => {
    const page = await (await fetch(`http://${LOOPBACK}:${metricsPort}/metrics`)).text();
    const [, after = ""] = page.split(`gatehouse_reviews_total{path="${ROUTES_PATH}",result="admitted"} `);
    return Number.parseInt(after);
  };
}

/** Milliseconds for each create. */
async function createRoutes({ client }: System, label: string, count = WRITES_IN_A_ROUND): Promise<number[]> {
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

async function switchGatehouse({ client }: System, to: "on" | "off"): Promise<void> {
  const metadata = { annotations: { [DISABLED_ANNOTATION]: to === "off" ? "true" : null } };
  const patch = to === "off" ? { metadata, webhooks: [] } : { metadata };
  await client.patch(VALIDATING_CONFIGURATIONS, { name: CONFIGURATION }, "merge", patch);
  const path = pathOf(HTTP_ROUTES, { namespace: NAMESPACE });
  const unowned = { method: "POST", path, query: { dryRun: "All" }, body: route(NAMESPACE, "example.org") } as const;
  await waitUntil(`Gatehouse is ${to}`, async () => (await client.send(unowned)).status === (to === "on" ? 403 : 201));
}

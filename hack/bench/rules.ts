// Through the API server: what thirty rules on Pods cost beside one, and how soon an exception applies.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { System } from "../../server/dev/system.ts";
import { RULE_EXCEPTIONS } from "../../server/engine/exception.ts";
import { pathOf } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { startSystem } from "../../test/system.ts";
import { writeModules } from "./support/checks.ts";
import { describeMachine } from "./support/machine.ts";
import { NAMESPACE } from "./support/pod-reviews.ts";
import { bypassForwarder, countReviews } from "./support/replica.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { typicalPod } from "./support/typical-pod.ts";

const COUNTS = [1, 30];
const WRITES_IN_A_ROUND = 100;
const WARM_UP_ROUNDS = 10;

export function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "15" } } });
  return withLifetime(async (lifetime) => {
    const dir = await mkdtemp(join(tmpdir(), "gatehouse-rules-"));
    lifetime.onStop(() => rm(dir, { recursive: true }));
    const systems = [];
    for (const count of COUNTS) {
      const config = { modules: await writeModules(dir, count), domains: { enabled: false } };
      const system = await startSystem({ config, replicas: 1, controllers: 1, durable: true });
      lifetime.onStop(system.stop);
      await bypassForwarder(system);
      systems.push(system);
    }
    const [, many] = systems as [System, System];

    for (let round = 0; round < WARM_UP_ROUNDS; round++) await timeRound(systems, `warm-up-${round}`);
    const before = await countReviews(many);
    const rounds: number[][][] = [];
    for (let round = 0; round < Number(values.rounds); round++) rounds.push(await timeRound(systems, `${round}`));
    const calls = ((await countReviews(many)) - before) / (rounds.length * WRITES_IN_A_ROUND);
    const delays = [];
    for (let index = 0; index < 20; index++) delays.push(await timeException(many, `agent-${index}`));

    console.log(`\nOne writer, ${rounds.length} rounds of ${WRITES_IN_A_ROUND}. ${describeMachine()}.`);
    printTable(
      COUNTS.map((count, index) => {
        const times = rounds.flatMap((round) => round[index] ?? []);
        return { Rules: `${count}`, "p50 ms": figure(median(times), 2), "p99 ms": figure(quantile(times, 0.99), 2) };
      }),
    );
    const ratio = median(rounds.map(([one = [], thirty = []]) => median(thirty) / median(one)));
    return judge([
      { what: "median create with thirty rules, over that with one", value: ratio, atMost: 1.15 },
      { what: "calls for each create with thirty", value: calls, atMost: 1 },
      { what: "seconds until an exception applies, the slowest of 20", value: Math.max(...delays) / 1000, atMost: 2 },
    ]);
  });
}

/** The API servers take turns write by write, each going first as often, so that a slow spell falls on both. */
async function timeRound(systems: readonly System[], label: string): Promise<number[][]> {
  const turns = systems.map(({ client }) => ({ client, times: [] as number[] }));
  for (let index = 0; index < WRITES_IN_A_ROUND; index++) {
    for (const { client, times } of index % 2 ? turns : turns.toReversed()) {
      const body = typicalPod(`web-${label}-${index}`, NAMESPACE);
      const startedAt = performance.now();
      await client.call({ method: "POST", path: pathOf(kinds.Pod, { namespace: NAMESPACE }), body });
      times.push(performance.now() - startedAt);
    }
  }
  return turns.map(({ times }) => times);
}

/** Milliseconds from sending a RuleException to the first write that it excuses. */
async function timeException({ client }: System, name: string): Promise<number> {
  const body = typicalPod(name, NAMESPACE, { ports: [{ name: "http", containerPort: 80, hostPort: 80 }] });
  const create = async () =>
    (await client.send({ method: "POST", path: pathOf(kinds.Pod, { namespace: NAMESPACE }), body })).status;
  if ((await create()) !== 403) throw new Error("the Pod was not refused before its exception");
  const startedAt = performance.now();
  const spec = {
    rules: ["ports-7", "ports-17", "ports-27"],
    where: { namespaces: [NAMESPACE], names: [name] },
    reason: "Timed",
  };
  await client.create(RULE_EXCEPTIONS, { metadata: { name }, spec });
  while ((await create()) !== 201) if (performance.now() - startedAt > 10_000) return Infinity;
  return performance.now() - startedAt;
}

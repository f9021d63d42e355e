// What containment costs: ten modules on a Pod in workers, beside the same on the serving thread, and OPA.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { admit } from "../../server/offline/admit.ts";
import { stateOf } from "../../server/rules/state.ts";
import { deepFreeze } from "../../server/support/json.ts";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { asRegistered } from "../../test/tokens.ts";
import { writeModules } from "./support/checks.ts";
import { describeMachine, memoryOf, need, peakMemoryOf } from "./support/machine.ts";
import { NAMESPACE, reviewsOf } from "./support/pod-reviews.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { OPA, rival, startGatehouse, startOpaWith, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { typicalPod } from "./support/typical-pod.ts";
import { unverifiedIn, wrk, type Run } from "./support/wrk.ts";

const WARM_UP_SECONDS = 4;
const LOOKED_UP = 10_000;

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk", OPA);
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "11" } } });
  return withLifetime(async (lifetime) => {
    const stage = await setStage(1, lifetime);
    const servers = [...(await startReplicas(stage)), await startOpaWith(stage, [rival("checks.rego")])];
    const write = async (allowed: boolean) => {
      const pods = Array.from({ length: 200 }, (_, index) =>
        typicalPod(`web-${index}`, NAMESPACE, allowed ? {} : { image: "nginx" }),
      );
      const file = join(stage.dir, `pods-${allowed}.jsonl`);
      await writeFile(file, `${(await reviewsOf(stage, pods)).join("\n")}\n`);
      return { file, allowed };
    };
    const [compliant, violating] = [await write(true), await write(false)];

    const runs: Run[][] = servers.map(() => []);
    for (const { url } of servers) await wrk(url, compliant, WARM_UP_SECONDS);
    for (let round = 0; round < Number(values.rounds); round++) {
      for (const [index, { url }] of servers.entries()) runs[index]?.push(await wrk(url, compliant, 2));
    }
    const memory = servers.map(({ pid }) => memoryOf(pid));
    const refusals = [];
    for (const { url } of servers) refusals.push(await wrk(url, violating, 1));

    console.log(`\nOne pinned core, 32 connections, TLS; medians of ${values.rounds} rounds. ${describeMachine()}.`);
    printTable(
      servers.map(({ name, pid }, index) => {
        const typical = (of: keyof Run, digits = 0) => figure(median(runs[index]?.map((one) => one[of]) ?? []), digits);
        return {
          Server: name,
          "Reviews/s": typical("rate"),
          "p50 / p99 ms": `${typical("p50", 1)} / ${typical("p99", 1)}`,
          "MiB under load": figure(memory[index] ?? NaN),
          "Peak MiB": figure(peakMemoryOf(pid)),
        };
      }),
    );
    // Round by round, so that a slow spell of the machine falls on both sides.
    const over = (other: number) =>
      median(runs[0]?.map(({ rate }, round) => rate / (runs[other]?.[round]?.rate ?? NaN)) ?? []);
    const copies = await copiesOfALookup(stage.dir);
    console.log(
      `A listed kind of ${figure(LOOKED_UP)} objects takes ${figure(copies, 2)} times its size in the cache.`,
    );
    return judge([
      { what: "rate, over that on one thread", value: over(1), atLeast: 0.7 },
      { what: "rate, over OPA's", value: over(2), atLeast: 2 },
      { what: "MiB more than on one thread", value: Math.round((memory[0] ?? NaN) - (memory[1] ?? NaN)), atMost: 40 },
      { what: "whole copies of a listed kind", value: Math.round(copies), atMost: 2 },
      {
        what: "replies that were wrong, missing or handed off",
        value: unverifiedIn([...runs.flat(), ...refusals]),
        atMost: 0,
      },
    ]);
  });
}

async function startReplicas(stage: Stage): Promise<Server[]> {
  const config = { modules: await writeModules(stage.dir, 10), domains: { enabled: false } };
  const file = join(stage.dir, "modules.yaml");
  await writeFile(file, JSON.stringify(config));
  const { entries } = await loadRuleSet(parseConfig(config));
  const path = entries.find((entry) => entry.path.endsWith("/validate/pods"))?.path;
  const start = async (name: string, cli?: string) => {
    const server = await startGatehouse(stage, [], [`--config=${file}`], cli);
    return { ...server, name, url: new URL(`${asRegistered(path ?? "")}?timeout=5s`, server.url).href };
  };
  return [await start("In workers"), await start("On one thread", rival("one-thread.mjs"))];
}

const LISTER = `import { getHeapStatistics } from "node:v8";
  import { runInNewContext } from "node:vm";
  import { defineRule, kinds } from "gatehouse";
  export default defineRule({
    name: "lister",
    match: [kinds.ConfigMap],
    lookups: [kinds.Pod],
    validate(_, { state, warn }) {
      state.list(kinds.Pod);
      runInNewContext("gc()");
      warn(getHeapStatistics().used_heap_size);
      return [];
    },
    probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
  });`;

/** The heap that a kind takes in this thread and in the worker, over what it takes in this thread's cache alone. */
async function copiesOfALookup(dir: string): Promise<number> {
  setFlagsFromString("--expose-gc");
  const ownHeap = () => (runInNewContext("gc()"), getHeapStatistics().used_heap_size);
  await writeFile(join(dir, "lister.ts"), LISTER);
  const ruleSet = await loadRuleSet(parseConfig({ modules: [join(dir, "lister.ts")] }));
  const write = { operation: "CREATE", object: { apiVersion: "v1", kind: "ConfigMap" }, user: {} } as const;
  const workersHeap = async (objects: object[]) => Number((await admit(ruleSet, write, stateOf(objects))).warnings[0]);

  const [workerBefore, before] = [await workersHeap([]), ownHeap()];
  const pods = Array.from({ length: LOOKED_UP }, (_, index): object =>
    deepFreeze(JSON.parse(JSON.stringify(typicalPod(`web-${index}`, NAMESPACE)))),
  );
  const cached = ownHeap() - before;
  await workersHeap(pods);
  const inWorker = (await workersHeap(pods)) - workerBefore;
  const copies = (ownHeap() - before + inWorker) / cached;
  await ruleSet.workers?.close();
  return copies;
}

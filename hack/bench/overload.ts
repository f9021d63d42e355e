// A replica under the overlay's memory limit, offered more than it can take.
import { parseArgs } from "node:util";
import { MIB } from "../../server/support/bytes.ts";
import { pause, SECOND, withDeadline } from "../../server/support/time.ts";
import { Caller, type Outcomes } from "./support/caller.ts";
import { createCgroup } from "./support/cgroup.ts";
import { describeMachine, need, peakMemoryOf, resetPeak } from "./support/machine.ts";
import { SHIPPED } from "./support/overlay.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { startGatehouse, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { wrk } from "./support/wrk.ts";

const FLOOD_SECONDS = 15;

/** One core cannot offer five times what another can answer, so for that flood the replica gets a share of one. */
const SLOW_CORE = 0.2;

/** The `timeoutSeconds` of the overlay's liveness probe. */
const LIVENESS_TIMEOUT = 10 * SECOND;

/** Back to normal: this many reviews in a row, on new connections, are each answered rightly and this quickly. */
const NORMAL = { reviews: 10, ms: 250 };

export async function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk");
  const rounds = Number(parseArgs({ args, options: { rounds: { type: "string", default: "1" } } }).values.rounds);
  const limit = SHIPPED.memoryLimitMib;

  return withLifetime(async (lifetime) => {
    const cgroup = createCgroup(limit);
    lifetime.onStop(async () => cgroup.remove());
    const stage = await setStage(10_000, lifetime);
    const server = await startGatehouse(stage, cgroup.prefix);
    await wrk(server.url, stage.admitted, 5);

    const trials = [
      await measure("Fifty 30 MiB bodies at once", server, stage, async () => {
        const caller = new Caller(server, stage, 30 * MIB);
        await Promise.all(Array.from({ length: 50 }, () => caller.call()));
        await caller.close();
        return caller.outcomes;
      }),
      await measure("2,000 connections, each calling as fast as it is answered", server, stage, () =>
        wrk(server.url, stage.admitted, FLOOD_SECONDS, 2000),
      ),
    ];

    cgroup.limitCpu(SLOW_CORE);
    const rate = 5 * (await wrk(server.url, stage.admitted, 3)).rate;
    const name = `${figure(rate)} calls a second: 5 times its capacity on ${SLOW_CORE} cores`;
    for (let round = 0; round < rounds; round++)
      trials.push(
        await measure(name, server, stage, async () => {
          const caller = new Caller(server, stage);
          await caller.offer(rate, FLOOD_SECONDS);
          await caller.close();
          return caller.outcomes;
        }),
      );

    console.log(`\nOne replica with 10,000 Domains, limited to ${limit} MiB. ${describeMachine()}.`);
    printTable(trials.map(rowOf));
    const worst = (of: "wrong" | "slowestLivez" | "recovery") => Math.max(...trials.map((trial) => trial[of]));
    return judge([
      { what: "wrong answers", value: worst("wrong"), atMost: 0 },
      { what: "slowest /livez, s", value: worst("slowestLivez") / SECOND, atMost: LIVENESS_TIMEOUT / SECOND },
      { what: "slowest return to normal, s", value: worst("recovery") / SECOND, atMost: 2 },
    ]);
  });
}

/** It rejects if the replica dies or misses a liveness probe. */
async function measure(name: string, server: Server, stage: Stage, load: () => Promise<Outcomes>) {
  console.error(name);
  resetPeak(server.pid);
  const done = new AbortController();
  const loading = load().finally(() => done.abort());
  const [slowestLivez, [outcomes, recovery]] = await Promise.all([
    probeLiveness(server, done.signal),
    loading.then(async (counts) => [counts, await timeToNormal(server, stage)] as const),
  ]);
  return { name, ...outcomes, slowestLivez, recovery, peak: peakMemoryOf(server.pid) };
}

async function probeLiveness({ readyUrl }: Server, done: AbortSignal): Promise<number> {
  let slowest = 0;
  for (; !done.aborted; await pause(200, done)) {
    const startedAt = performance.now();
    const headers = { connection: "close" };
    const reply = await withDeadline(LIVENESS_TIMEOUT, undefined, (signal) =>
      fetch(new URL("/livez", readyUrl), { headers, signal }),
    );
    if (!reply.ok) throw new Error(`/livez answered ${reply.status}`);
    slowest = Math.max(slowest, performance.now() - startedAt);
  }
  return slowest;
}

/** Milliseconds until the end of the first review of a normal run. */
async function timeToNormal(server: Server, stage: Stage): Promise<number> {
  const startedAt = performance.now();
  const streak: number[] = [];
  while (streak.length < NORMAL.reviews) {
    if (performance.now() - startedAt > 30 * SECOND) return Infinity;
    const caller = new Caller(server, stage);
    const calledAt = performance.now();
    const isNormal = (await caller.call()) === "right" && performance.now() - calledAt < NORMAL.ms;
    if (isNormal) streak.push(performance.now() - startedAt);
    else streak.length = 0;
    await caller.close();
  }
  return streak[0] ?? NaN;
}

function rowOf(trial: Awaited<ReturnType<typeof measure>>) {
  return {
    Load: trial.name,
    Answered: figure(trial.right),
    "Handed off": figure(trial.handedOff),
    Unanswered: figure(trial.lost),
    Wrong: figure(trial.wrong),
    "Peak MiB": figure(trial.peak),
    "Slowest /livez, s": figure(trial.slowestLivez / SECOND, 2),
    "Normal after, s": figure(trial.recovery / SECOND, 2),
  };
}

// Reviews a second on one core: Gatehouse beside OPA and a bare fastify handler, taking turns.
import { parseArgs } from "node:util";
import { describeMachine, need, peakMemoryOf } from "./support/machine.ts";
import { figure, judge, median, printTable, type Target } from "./support/report.ts";
import { OPA, startBareFastify, startGatehouse, startOpa, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { sideBySide, unverifiedIn, wrk, type Load, type Run } from "./support/wrk.ts";

const WARM_UP_SECONDS = 3;

/** Refusals have their targets in `large`, so here they get fewer rounds. */
const REFUSED_ROUNDS = 3;

interface Entrant {
  server: Server;
  stage: Stage;
  admitted: Run[];
  refused: Run[];
}

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk", OPA);
  const { values } = parseArgs({
    args,
    options: {
      domains: { type: "string", default: "100,10000,100000" },
      rounds: { type: "string", default: "21" },
      seconds: { type: "string", default: "2" },
    },
  });
  const [small = 0, middle = small, large = middle] = values.domains.split(",").map(Number);

  return withLifetime(async (lifetime) => {
    const stages = [];
    for (const size of new Set([small, middle, large])) stages.push(await setStage(size, lifetime));

    const entrants: Entrant[] = [];
    for (const start of [startGatehouse, startOpa, startBareFastify]) {
      for (const stage of stages) {
        // The bare handler holds no Domains, so once is enough.
        if (start === startBareFastify && stage.tenants.length !== middle) continue;
        entrants.push({ server: await start(stage), stage, admitted: [], refused: [] });
      }
    }

    const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];
    await race(entrants, "admitted", rounds, seconds);
    const [few, many] = [find(entrants, "Gatehouse", small), find(entrants, "Gatehouse", large)];
    const scale = await sideBySide(admittedLoad(many), admittedLoad(few), rounds, seconds);
    await race(entrants, "refused", REFUSED_ROUNDS, seconds);
    console.log(`\nOne pinned core, 32 connections, TLS; medians of ${rounds} rounds. ${describeMachine()}.`);
    printTable(entrants.map(rowOf));
    const runs = [...entrants.flatMap(({ admitted, refused }) => [...admitted, ...refused]), ...scale.flat()];
    return judge([
      ...againstRivals(entrants, middle),
      {
        what: `rate at ${figure(large)} Domains, over that at ${figure(small)}, side by side`,
        value: median(scale.map(([a, b]) => a.rate / b.rate)),
        atLeast: 0.9,
      },
      { what: "replies that were wrong, missing or handed off", value: unverifiedIn(runs), atMost: 0 },
    ]);
  });
}

async function race(entrants: Entrant[], writes: "admitted" | "refused", rounds: number, seconds: number) {
  for (const { server, stage } of entrants) await wrk(server.url, stage[writes], WARM_UP_SECONDS);
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds} of ${writes} writes`);
    for (const entrant of entrants) entrant[writes].push(await wrk(entrant.server.url, entrant.stage[writes], seconds));
  }
}

const admittedLoad = ({ server, stage }: Entrant): Load => [server.url, stage.admitted];

function rowOf({ server, stage, admitted, refused }: Entrant) {
  const typical = (runs: Run[], of: keyof Run, digits = 0) => figure(median(runs.map((run) => run[of])), digits);
  return {
    Server: server.name,
    Domains: server.name === "bare fastify" ? "none" : figure(stage.tenants.length),
    "Admitted/s": typical(admitted, "rate"),
    "p50 / p99 ms": `${typical(admitted, "p50", 1)} / ${typical(admitted, "p99", 1)}`,
    "Refused/s": typical(refused, "rate"),
    "Refused p50 / p99 ms": `${typical(refused, "p50", 1)} / ${typical(refused, "p99", 1)}`,
    "Peak MiB": figure(peakMemoryOf(server.pid)),
    "Ready in s": figure(server.readyAfter / 1000, 1),
  };
}

function find(entrants: Entrant[], name: string, domains: number): Entrant {
  const found = entrants.find(({ server, stage }) => server.name === name && stage.tenants.length === domains);
  if (!found) throw new Error(`${name} did not run with ${domains} Domains`);
  return found;
}

function againstRivals(entrants: Entrant[], domains: number): Target[] {
  const ours = find(entrants, "Gatehouse", domains);
  const [opa, bare] = [find(entrants, "OPA", domains), find(entrants, "bare fastify", domains)];
  // Round by round, so that a slow spell of the machine falls on both sides.
  const ratio = (of: keyof Run, rival: Entrant) =>
    median(ours.admitted.map((run, round) => run[of] / (rival.admitted[round]?.[of] ?? NaN)));
  const memory = peakMemoryOf(ours.server.pid) / peakMemoryOf(bare.server.pid);
  return [
    { what: "rate, over OPA's", value: ratio("rate", opa), atLeast: 3 },
    { what: "rate, over bare fastify's", value: ratio("rate", bare), atLeast: 0.75 },
    { what: "p99, over OPA's", value: ratio("p99", opa), atMost: 0.5 },
    { what: "peak memory, over bare fastify's", value: memory, atMost: 1.4 },
  ];
}

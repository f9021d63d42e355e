// Whether a replica's refusals and its start stay fast among many Domains.
//   npm run bench -- large [--domains 100,10000,100000] [--rounds 5]
import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import type { Lifetime } from "../../server/dev/lifetime.ts";
import { SECOND } from "../../server/support/time.ts";
import { STRICT_HOSTNAMES_FILE } from "../../test/hostnames/strict.ts";
import { routeReview } from "../../test/review-fixtures.ts";
import { describeMachine, need, peakMemoryOf } from "./support/machine.ts";
import { figure, judge, median, printTable, type Target } from "./support/report.ts";
import { seed } from "./support/seed.ts";
import { OPA, startGatehouse, startOpa, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { tenantsOf, type Tenant } from "./support/tenants.ts";
import { unverifiedIn, wrk, type Run } from "./support/wrk.ts";

const WARM_UP_SECONDS = 5;
const ROUND_SECONDS = 2;

/** How many different reviews a load cycles through. */
const VARIETY = 2000;

/** Every stage begins with these, in two namespaces, so that there is always another's name to ask for. */
const FIRST_DOMAINS = 100;

interface Measured {
  server: Server;
  stage: Stage;
  runs: Run[];
}

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk", OPA);
  const options = {
    domains: { type: "string", default: "100,10000,100000" },
    rounds: { type: "string", default: "5" },
  } as const;
  const { values } = parseArgs({ args, options });
  const [small = 0, middle = 0, large = 0] = values.domains.split(",").map(Number);
  if (![small, middle, large].every((size) => size >= FIRST_DOMAINS) || !(Number(values.rounds) >= 1)) {
    console.error("usage: npm run bench -- large [--domains N,N,N] [--rounds N]");
    console.error(`Each number of Domains is at least ${FIRST_DOMAINS}.`);
    process.exit(2);
  }

  return withLifetime(async (lifetime) => {
    const stages = [];
    for (const size of [small, middle, large]) stages.push(await stageWith(size, "many", lifetime));
    stages.push(await stageWith(large, "one", lifetime));

    const all: Measured[] = [];
    const flags = [`--config=${STRICT_HOSTNAMES_FILE}`];
    for (const stage of stages) all.push({ server: await startGatehouse(stage, [], flags), stage, runs: [] });
    const [few, some, many, manyInOne] = all as [Measured, Measured, Measured, Measured];
    const opa: Measured = { server: await startOpa(some.stage), stage: some.stage, runs: [] };
    all.push(opa);

    for (const { server, stage } of all) await wrk(server.url, stage.refused, WARM_UP_SECONDS);
    for (let round = 0; round < Number(values.rounds); round++) {
      for (const { server, stage, runs } of all) runs.push(await wrk(server.url, stage.refused, ROUND_SECONDS));
    }
    console.log(`\nOne pinned core, 32 connections, TLS; medians of ${values.rounds} rounds. ${describeMachine()}.`);
    printTable(all.map(rowOf));

    const atScale = `refusals at ${figure(large)} Domains, over those at ${figure(small)}`;
    const unverified = unverifiedIn(all.flatMap(({ runs }) => runs));
    const targets: Target[] = [
      { what: `refusals at ${figure(middle)} Domains, over OPA's`, value: ratio(some, opa), atLeast: 1 },
      { what: "their p99, over OPA's", value: ratio(some, opa, "p99"), atMost: 2 },
      { what: `${atScale}, in many namespaces`, value: ratio(many, few), atLeast: 0.8 },
      { what: `${atScale}, in one`, value: ratio(manyInOne, few), atLeast: 0.8 },
      { what: "replies that were wrong, missing or handed off", value: unverified, atMost: 0 },
    ];
    return judge(targets);
  });
}

async function stageWith(size: number, namespaces: "one" | "many", lifetime: Lifetime): Promise<Stage> {
  const stage = await setStage(FIRST_DOMAINS, lifetime);
  const more = tenantsOf(size)
    .slice(FIRST_DOMAINS)
    .map((tenant) => (namespaces === "one" ? { ...tenant, namespace: "team-0" } : tenant));
  await seed(stage, more);
  const tenants = [...stage.tenants, ...more];
  await writeFile(stage.refused.file, refusedReviews(tenants));
  return { ...stage, tenants };
}

/** Writers from all over the cluster ask, by turns, for another namespace's name and for one that nobody holds. */
function refusedReviews(tenants: Tenant[]): string {
  const reviews = Array.from({ length: VARIETY }, (_, turn) => {
    const { namespace } = tenants[Math.floor((turn * tenants.length) / VARIETY)] as Tenant;
    const holder = tenants.find((tenant) => tenant.namespace !== namespace) as Tenant;
    return routeReview(namespace, turn % 2 === 0 ? `www.${holder.domain}` : `www.free-${turn}.example.org`);
  });
  return reviews.map((review) => `${JSON.stringify(review)}\n`).join("");
}

/** Round by round, so that a slow spell of the machine falls on both sides. */
function ratio(a: Measured, b: Measured, of: keyof Run = "rate"): number {
  return median(a.runs.map((run, round) => run[of] / (b.runs[round]?.[of] ?? NaN)));
}

function rowOf({ server, stage, runs }: Measured) {
  const typical = (of: keyof Run, digits = 0) => figure(median(runs.map((run) => run[of])), digits);
  return {
    Server: server.name,
    Domains: figure(stage.tenants.length),
    Namespaces: figure(new Set(stage.tenants.map(({ namespace }) => namespace)).size),
    "Refused/s": typical("rate"),
    "p50 / p99 ms": `${typical("p50", 1)} / ${typical("p99", 1)}`,
    "Peak MiB": figure(peakMemoryOf(server.pid)),
    "Ready in s": figure(server.readyAfter / SECOND, 1),
  };
}

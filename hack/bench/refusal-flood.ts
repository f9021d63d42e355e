// One tenant's flood of refused routes, in a cluster where other objects change all the time.
//   npm run bench -- refusal-flood [--domains 3] [--rounds 7]
import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { STRICT_HOSTNAMES_FILE } from "../../test/hostnames/strict.ts";
import { routeReview } from "../../test/review-fixtures.ts";
import { describeMachine, need } from "./support/machine.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { seed } from "./support/seed.ts";
import { OPA, startGatehouse, startOpa } from "./support/servers.ts";
import { setStage, withLifetime } from "./support/stage.ts";
import type { Tenant } from "./support/tenants.ts";
import { unverifiedIn, wrk, type Run } from "./support/wrk.ts";

const WARM_UP_SECONDS = 5;
const ROUND_SECONDS = 2;

/** As many as the Leases of 500 nodes get. */
const WRITES_A_SECOND = 50;

/** How many different reviews the flood cycles through. */
const VARIETY = 2000;

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk", OPA);
  const options = { domains: { type: "string", default: "3" }, rounds: { type: "string", default: "7" } } as const;
  const { values } = parseArgs({ args, options });
  const [domains, rounds] = [Number(values.domains), Number(values.rounds)];
  if (!(domains >= 1 && rounds >= 1)) {
    console.error("usage: npm run bench -- refusal-flood [--domains IN_EACH_NAMESPACE] [--rounds N]");
    process.exit(2);
  }

  return withLifetime(async (lifetime) => {
    const stage = await setStage(1, lifetime);
    const tenants = ["writer", "holder"].flatMap((namespace) => tenantsIn(namespace, domains));
    await seed(stage, tenants);
    await writeFile(stage.refused.file, refusedReviews(domains));
    const flags = [`--config=${STRICT_HOSTNAMES_FILE}`];
    const servers = [await startGatehouse(stage, [], flags), await startOpa({ ...stage, tenants })];
    const entrants = servers.map((server) => ({ ...server, runs: [] as Run[] }));

    const done = new AbortController();
    const writing = keepWriting(stage.client, done.signal);
    for (const { url } of entrants) await wrk(url, stage.refused, WARM_UP_SECONDS);
    for (let round = 0; round < rounds; round++) {
      for (const { url, runs } of entrants) runs.push(await wrk(url, stage.refused, ROUND_SECONDS));
    }
    done.abort();

    console.log(`\n${figure(await writing)} other writes a second, and ${domains} Domains in each namespace.`);
    console.log(`One pinned core, 32 connections, TLS; medians of ${rounds} rounds. ${describeMachine()}.`);
    printTable(entrants.map(({ name, runs }) => rowOf(name, runs)));
    const [ours = [], theirs = []] = entrants.map(({ runs }) => runs);
    // Round by round, so that a slow spell of the machine falls on both sides.
    const ratio = median(ours.map(({ p99 }, round) => p99 / (theirs[round]?.p99 ?? NaN)));
    return judge([
      { what: "p99, over OPA's", value: ratio, atMost: 2 },
      { what: "replies that were wrong, missing or handed off", value: unverifiedIn([...ours, ...theirs]), atMost: 0 },
    ]);
  });
}

const tenantsIn = (namespace: string, count: number): Tenant[] =>
  Array.from({ length: count }, (_, index) => ({ namespace, domain: `app-${index}.${namespace}.example.com` }));

/** The writer asks, by turns, for one of the holder's names and for one that nobody holds. */
function refusedReviews(domains: number): string {
  const hostname = (turn: number) =>
    turn % 2 === 0 ? `www.app-${turn % domains}.holder.example.com` : `www.free-${turn}.example.org`;
  const reviews = Array.from({ length: VARIETY }, (_, turn) => routeReview("writer", hostname(turn)));
  return reviews.map((review) => `${JSON.stringify(review)}\n`).join("");
}

/** Resolves to how many writes it made in a second. */
async function keepWriting(client: KubeClient, signal: AbortSignal): Promise<number> {
  const startedAt = performance.now();
  let writes = 0;
  while (!signal.aborted) {
    const write = client.create(kinds.ConfigMap, { metadata: { namespace: "default", name: `other-${writes++}` } });
    await Promise.all([write, pause(SECOND / WRITES_A_SECOND)]);
  }
  return (writes * SECOND) / (performance.now() - startedAt);
}

function rowOf(name: string, runs: Run[]) {
  const typical = (of: keyof Run, digits = 0) => figure(median(runs.map((one) => one[of])), digits);
  return { Server: name, "Refused/s": typical("rate"), "p50 / p99 ms": `${typical("p50", 1)} / ${typical("p99", 1)}` };
}

// A replica's memory under full load, while Domains come and go and routes pile up.
import { parseArgs } from "node:util";
import { DOMAIN_CLAIMS, DOMAINS, HTTP_ROUTES } from "../../server/features/hostnames/model/resources.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { createDomain, grant, route } from "../../test/review-fixtures.ts";
import { describeMachine, need, peakMemoryOf, resetPeak } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { startGatehouse } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { unverifiedIn, wrk } from "./support/wrk.ts";

const DOMAIN_COUNT = 10_000;
const CHURN_INTERVAL = SECOND / 20;

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk");
  const minutes = Number(parseArgs({ args, options: { minutes: { type: "string", default: "10" } } }).values.minutes);

  return withLifetime(async (lifetime) => {
    const stage = await setStage(DOMAIN_COUNT, lifetime);
    const { pid, url } = await startGatehouse(stage);
    const stop = new AbortController();
    const progress = { turns: 0 };
    const churning = churn(stage, progress, stop.signal);

    const samples = [];
    for (let minute = 1; minute <= minutes; minute++) {
      console.error(`Minute ${minute} of ${minutes}`);
      resetPeak(pid);
      const runs = [await wrk(url, stage.admitted, 55), await wrk(url, stage.refused, 5)];
      const right = runs.reduce((sum, one) => sum + one.right, 0);
      const unverified = unverifiedIn(runs);
      samples.push({ minute, right, unverified, routes: progress.turns, peak: peakMemoryOf(pid) });
    }
    stop.abort();
    await churning;

    console.log(`\n${figure(DOMAIN_COUNT)} Domains. ${describeMachine()}.`);
    printTable(
      samples.map(({ minute, right, routes, peak }) => ({
        Minute: figure(minute),
        Reviews: figure(right),
        "Routes stored, and Domains replaced": figure(routes),
        "Peak MiB": figure(peak),
      })),
    );
    const peaks = samples.map(({ peak }) => peak);
    const third = Math.ceil(minutes / 3);
    const growth = Math.max(...peaks.slice(-third)) / Math.max(...peaks.slice(0, third));
    const unverified = samples.reduce((sum, sample) => sum + sample.unverified, 0);
    return judge([
      { what: "peak memory in the last third, over that in the first", value: growth, atMost: 1.05 },
      { what: "replies that were wrong, missing or handed off", value: unverified, atMost: 0 },
    ]);
  });
}

/** Each turn stores one more route, and replaces a granted Domain by one with a name that was never seen before. */
async function churn({ client }: Stage, progress: { turns: number }, signal: AbortSignal): Promise<void> {
  const namespace = "team-0";
  const nameAt = (turn: number) => `www.churn-${turn}.example.net`;
  while (!signal.aborted) {
    const [name, previous] = [nameAt(progress.turns + 1), nameAt(progress.turns)];
    await Promise.all([
      createDomain(client, namespace, name),
      grant(client, namespace, name),
      client.create(HTTP_ROUTES, { ...route(namespace, name), metadata: { namespace, name } }),
      client.delete(DOMAINS, { namespace, name: previous }),
      client.delete(DOMAIN_CLAIMS, { name: previous }),
      pause(CHURN_INTERVAL, signal),
    ]);
    progress.turns++;
  }
}

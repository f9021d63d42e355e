// How the controller copes with thousands of Domains, with the shipped processes and timings.
//   npm run bench -- domains [PART]... [--domains 1000]
import { parseArgs } from "node:util";
import { LEASES } from "../../server/kube/election.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { GRACE, LargeCluster } from "../../test/hostnames/large-cluster.ts";
import { CONTROLLER, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, type Target } from "./support/report.ts";

const PARTS = ["concurrency", "scale", "release", "failover"];

/** How long to watch a new leader for writes and lookups, once it is at work. */
const OBSERVATION = 10 * SECOND;

export async function run(args: string[]): Promise<boolean> {
  const options = { domains: { type: "string", default: "1000" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const size = Number(values.domains);
  if (!positionals.every((part) => PARTS.includes(part)) || !Number.isInteger(size) || size < 1) {
    console.error(`usage: npm run bench -- domains [${PARTS.join(" | ")}]... [--domains N]`);
    process.exit(2);
  }
  const wants = (...parts: string[]) => positionals.length === 0 || parts.some((part) => positionals.includes(part));
  console.log(describeMachine());

  const targets: Target[] = [];
  let usual = NaN;
  if (wants("concurrency", "scale", "release")) {
    await LargeCluster.with({}, async (cluster) => {
      usual = await timed(`${figure(size)} Domains Ready`, () => cluster.fill(size));
      // Both spend nearly all their time waiting, so they share it.
      const results = await Promise.all([
        wants("release") ? release(cluster) : [],
        wants("concurrency") ? concurrency(size, usual) : [],
      ]);
      targets.push(...results.flat());
    });
  }
  if (wants("scale", "failover")) {
    await LargeCluster.with({}, async (cluster) => {
      const large = await timed(`${figure(10 * size)} Domains Ready`, () => cluster.fill(10 * size));
      if (wants("scale"))
        targets.push({ what: "Time for ten times the Domains, ratio", value: large / usual, atMost: 12 });
      if (wants("failover")) targets.push(...(await failover(cluster)));
    });
  }
  return judge(targets);
}

function concurrency(size: number, usual: number): Promise<Target[]> {
  return LargeCluster.with({ lookupConcurrency: 1 }, async (cluster) => {
    const serial = await timed(`${figure(size)} Domains Ready, one lookup at a time`, () => cluster.fill(size));
    return [{ what: "Speed against one lookup at a time, ratio", value: serial / usual, atLeast: 10 }];
  });
}

async function release(cluster: LargeCluster): Promise<Target[]> {
  const seconds = await timed(`All released, with a grace period of ${GRACE / SECOND} s`, () => cluster.empty());
  return [{ what: "Release beyond the grace period, s", value: seconds - GRACE / SECOND, atMost: 30 }];
}

async function failover(cluster: LargeCluster): Promise<Target[]> {
  const { client, controllers } = cluster.system;
  const targets: Target[] = [];
  const disturbance = cluster.watchSettled();
  for (const [signal, atMost] of [
    ["SIGTERM", 3],
    ["SIGKILL", 20],
  ] as const) {
    const lease = await client.get(LEASES, { namespace: SYSTEM_NAMESPACE, name: CONTROLLER });
    const leader = controllers.members.find(({ program }) =>
      lease?.spec?.holderIdentity?.startsWith(`${program.name}_`),
    );
    if (!leader?.pid) throw new Error("no controller holds the Lease");

    process.kill(leader.pid, signal);
    const signalledAt = performance.now();
    // The old leader must not be the one to grant the new Domain.
    await cluster.untilLeaseLeaves(lease?.spec?.holderIdentity);
    const took = (performance.now() - signalledAt) / SECOND;
    await cluster.fill(1);
    const value = (performance.now() - signalledAt) / SECOND;
    console.log(`After ${signal}, the Lease was taken: ${figure(took, 1)} s`);
    targets.push({ what: `From ${signal} until a new Domain is Ready, s`, value, atMost });
    await pause(OBSERVATION);
  }

  const { writes, lookups } = disturbance();
  return [
    ...targets,
    { what: "Writes to settled Domains and their claims", value: writes, atMost: 0 },
    // The daily recheck alone looks up one in 2,000 of them in this time.
    { what: "Lookups of settled Domains", value: lookups, atMost: Math.ceil(cluster.size / 500) },
  ];
}

async function timed(what: string, work: () => Promise<void>): Promise<number> {
  const startedAt = performance.now();
  await work();
  const seconds = (performance.now() - startedAt) / SECOND;
  console.log(`${what}: ${figure(seconds, 1)} s`);
  return seconds;
}

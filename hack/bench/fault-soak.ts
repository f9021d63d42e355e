// Writes through a seeded random mix of planned changes, rule bugs and control-plane pauses.
import { createHash, randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { ROTATE_ANNOTATION, ROTATION_ANNOTATION } from "../../server/controller/certificates/secrets.ts";
import type { System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { fieldsOf } from "../../server/support/json.ts";
import { MINUTE, pause, SECOND } from "../../server/support/time.ts";
import { whileWriting, type FailedWrite } from "../../test/load/writers.ts";
import { CA_SECRET, LEAF_SECRET, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { dryRunConfigMap } from "../../test/tenants.ts";
import { GRACE, isWrongAdmission, NEEDS_SERVICE, pauseApiServer, startTarget } from "./support/disruptions.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

/** Short, so that a pause can outlast it without taking up most of the run. */
const TRUST_LIMIT = 10 * SECOND;
const BETWEEN_EVENTS = 2 * SECOND;
const BUGS = ["timer", "rejection", "exit", "regex", "loop", "heap"];

/** From 0 up to 1. */
type Random = () => number;

interface Event {
  name: string;
  /** Whether the API server is away for it, so that no write can succeed. */
  isOutage?: true;
  happen: () => Promise<unknown>;
}

/** An event as it happened, by `Date.now()`. Whatever fails before the next one starts counts against it. */
type Period = Event & { from: number; to: number };

export function run(args: string[]): Promise<boolean> {
  const options = {
    writes: { type: "string", default: "1000000" },
    seed: { type: "string", default: String(randomInt(1e6)) },
  } as const;
  const { writes: given, seed } = parseArgs({ args, options }).values;
  const goal = Number(given);
  if (!(goal > 0)) throw new Error(`--writes needs a number above zero, and "${given}" is not one`);

  return withLifetime(async (lifetime) => {
    const config = { caches: { trustLimit: `${TRUST_LIMIT}ms` }, certificates: { settleTime: "2s" } };
    const { system, writes } = await startTarget([NEEDS_SERVICE, "test/modules/buggy.ts"], config, lifetime);
    const random = seeded(seed);
    const offending: string[] = [];
    const families = [plannedChanges(system, lifetime.signal), ruleBugs(system, offending), outages(system, random)];

    const periods: Period[] = [];
    const isExcused = (failure: FailedWrite) =>
      periods.some(({ isOutage, from, to }) => isOutage && failure.at >= from && failure.sentAt < to + GRACE);
    const startedAt = Date.now();
    const tally = await whileWriting(writes, async (progress) => {
      while (progress.writes < goal) {
        const event = pick(pick(families, random), random);
        console.error(`After ${figure(progress.writes)} writes: ${event.name}`);
        const [from, known] = [Date.now(), progress.failures.length];
        await event.happen();
        periods.push({ ...event, from, to: Date.now() });
        await pause(BETWEEN_EVENTS);
        const failed = progress.failures.slice(known).filter((failure) => !isExcused(failure));
        for (const { write, at, problem } of failed.slice(0, 10)) {
          console.error(`  ${write} failed at ${new Date(at).toISOString()}: ${problem}`);
        }
      }
    });

    const causeOf = ({ at }: FailedWrite) => periods.findLast(({ from }) => from <= at);
    const unexcused = tally.failures.filter((failure) => !isExcused(failure));

    const minutes = figure((Date.now() - startedAt) / MINUTE);
    console.log(`\n${figure(tally.writes)} writes in ${minutes} minutes, with --seed ${seed}. ${describeMachine()}.`);
    const count = (failures: FailedWrite[], name: string) =>
      failures.filter((one) => causeOf(one)?.name === name).length;
    printTable(
      families.flat().map(({ name }) => ({
        Cause: name,
        Times: figure(periods.filter((period) => period.name === name).length),
        "Failed while the API server was away": figure(count(tally.failures, name) - count(unexcused, name)),
        "Failed otherwise": figure(count(unexcused, name)),
      })),
    );
    const unnamed = offending.filter((message) => !message.includes('rule "buggy" failed'));
    for (const message of unnamed.slice(0, 5)) console.error(`An offending write got: ${message}`);
    return judge([
      { what: "failed writes, besides offending ones and outages", value: unexcused.length, atMost: 0 },
      { what: "wrong admissions", value: tally.failures.filter(isWrongAdmission).length, atMost: 0 },
      { what: `of ${offending.length} offending writes, those not told the rule`, value: unnamed.length, atMost: 0 },
    ]);
  });
}

function plannedChanges(system: System, signal: AbortSignal): Event[] {
  const { client } = system;
  const secret = (name: string) => client.get(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name });
  const leaf = async () => (await secret(LEAF_SECRET))?.data?.["tls.crt"];

  async function rotate(name: string) {
    const old = await leaf();
    const metadata = { annotations: { [ROTATE_ANNOTATION]: "now" } };
    await client.patch(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name }, "merge", { metadata });
    const isRotating = async () => (await secret(CA_SECRET))?.metadata?.annotations?.[ROTATION_ANNOTATION];
    await waitUntil("the rotation has ended", async () => (await leaf()) !== old && !(await isRotating()), signal);
  }
  return [
    { name: "A rolling restart of the replicas", happen: () => system.replicas.roll(signal) },
    { name: "A rolling restart of the controllers", happen: () => system.controllers.roll(signal) },
    { name: "A leaf rotation", happen: () => rotate(LEAF_SECRET) },
    { name: "A CA rotation", happen: () => rotate(CA_SECRET) },
  ];
}

/** Each is set off twice from a namespace that sends no other ConfigMap. The replies' messages go to `offending`. */
function ruleBugs({ client }: System, offending: string[]): Event[] {
  async function offend(bug: string) {
    const { body } = await dryRunConfigMap(client, { bug }, "team-b");
    offending.push(String(fieldsOf(body)["message"]));
  }
  return BUGS.map((bug) => ({ name: `A rule's bug: ${bug}`, happen: () => Promise.all([offend(bug), offend(bug)]) }));
}

function outages(system: System, random: Random): Event[] {
  const length = () => 2 * TRUST_LIMIT * random();
  return [
    { name: "A pause of the API server", isOutage: true, happen: () => pauseApiServer(system, length()) },
    { name: "A restart of the API server", isOutage: true, happen: () => system.apiServer.restart(length() / 2) },
  ];
}

function seeded(seed: string): Random {
  let turn = 0;
  return () => createHash("sha256").update(`${seed}/${turn++}`).digest().readUInt32BE() / 2 ** 32;
}

const pick = <T>(items: T[], random: Random) => items[Math.floor(random() * items.length)]!;

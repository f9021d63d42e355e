// New namespaces get exactly their objects while leaders are killed and the API server restarts.
//   npm run bench -- generation-faults [--namespaces 2000] [--kills 5]
import { isDeepStrictEqual, parseArgs } from "node:util";
import type { Supervisor } from "../../server/dev/supervisor/supervisor.ts";
import type { System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import {
  createNamespaces,
  kindOfPolicy,
  kitFor,
  kitIn,
  namesOf,
  PULL_SECRET,
  starterKit,
} from "../../test/policies/generation.ts";
import { metricOf, startGenerating, untilReady, WRITES } from "./support/generation.ts";
import { describeMachine } from "./support/machine.ts";
import { judge } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

/** The controller that leads, once it has written something since the call. */
async function workingLeader({ controllers }: System): Promise<Supervisor> {
  const writesOf = (one: Supervisor) => metricOf(one, WRITES).catch(() => 0);
  const before = await Promise.all(controllers.members.map(writesOf));
  let index = -1;
  await waitUntil("a leader generates", async () => {
    index = (await Promise.all(controllers.members.map(writesOf))).findIndex((now, at) => now > (before[at] ?? 0));
    return index >= 0;
  });
  return controllers.members[index] as Supervisor;
}

const eventually = (holds: () => Promise<boolean>) =>
  waitUntil("it has settled", async () => (await holds()) || (await pause(SECOND), false)).catch(() => {});

export function run(args: string[]): Promise<boolean> {
  const options = { namespaces: { type: "string", default: "2000" }, kills: { type: "string", default: "5" } } as const;
  const { values } = parseArgs({ args, options });
  const [count, kills] = [Number(values.namespaces), Number(values.kills)];

  return withLifetime(async (lifetime) => {
    const system = await startGenerating(2, lifetime);
    const { client } = system;
    await createNamespaces(client, namesOf("t-old-", 20));
    const policy = starterKit("t-");
    await client.create(kindOfPolicy(policy), policy);
    await untilReady(system, policy);

    const names = namesOf("t-new-", count);
    const size = Math.ceil(count / (kills + 1));
    for (let round = 0; round <= kills; round++) {
      const working = workingLeader(system);
      const creating = pause(200).then(() => createNamespaces(client, names.slice(round * size, (round + 1) * size)));
      const { pid } = await working;
      if (round < kills && pid) process.kill(pid, "SIGKILL");
      else await system.apiServer.restart();
      await creating;
    }
    const wanted = kitFor(names);
    await eventually(async () => isDeepStrictEqual(await kitIn(client, "t-"), wanted));
    const found = new Set(await kitIn(client, "t-"));

    const copies = async () =>
      (await client.list(kinds.Secret, { fieldSelector: "metadata.name=pull" })).filter(
        (one) => one.metadata?.namespace !== "default",
      );
    const uids = new Set((await copies()).map(({ metadata }) => metadata?.uid));
    const unrotated = async () =>
      count -
      (await copies()).filter(({ data, metadata }) => data?.["token"] === "dHdv" && uids.has(metadata?.uid)).length;
    const [namespace] = names;
    await client.delete(kinds.ResourceQuota, { namespace, name: "quota" });
    await client.delete(kinds.NetworkPolicy, { namespace, name: "deny" });
    await client.patch(kinds.Secret, PULL_SECRET.metadata, "merge", { data: { token: "dHdv" } });
    await eventually(async () => (await unrotated()) === 0);
    const left = await kitIn(client, `${namespace}`);

    console.log(`\n${count} namespaces, ${kills} leaders killed, one restart of the API server. ${describeMachine()}.`);
    const missing = wanted.filter((one) => !found.has(one)).length;
    return judge([
      { what: "Objects that are missing", value: missing, atMost: 0 },
      { what: "Objects too many, or in older namespaces", value: found.size - wanted.length + missing, atMost: 0 },
      { what: "Copies that the rotated Secret did not reach in place", value: await unrotated(), atMost: 0 },
      {
        what: "Deleted synchronized objects that came back",
        value: left.filter((one) => one.startsWith("NetworkPolicy")).length,
        atLeast: 1,
      },
      {
        what: "Deleted made-once objects that came back",
        value: left.filter((one) => one.startsWith("ResourceQuota")).length,
        atMost: 0,
      },
    ]);
  });
}

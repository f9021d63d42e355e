// How long the controller takes to give many namespaces three objects each, beside plain creates of the same objects.
//   npm run bench -- generation [--namespaces 10000]
import { parseArgs } from "node:util";
import pMap from "p-map";
import type { Supervisor } from "../../server/dev/supervisor/supervisor.ts";
import { fieldsOf } from "../../server/support/json.ts";
import { MINUTE, pause, SECOND } from "../../server/support/time.ts";
import { createNamespaces, kindOfPolicy, KIT, namesOf, starterKit } from "../../test/policies/generation.ts";
import { metricOf, startGenerating, WRITES } from "./support/generation.ts";
import { describeMachine, memoryOf, peakMemoryOf, resetPeak } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

/** As many as the controller has for three rules. */
const PARALLEL = 48;

const GIVE_UP = 10 * MINUTE;

function measure(count: number) {
  return withLifetime(async (lifetime) => {
    const { client, controllers } = await startGenerating(1, lifetime);
    const controller = controllers.members[0] as Supervisor & { pid: number };
    await createNamespaces(client, namesOf("kit-", count), PARALLEL);
    const policy = starterKit("kit-");
    fieldsOf(policy["spec"])["generateExisting"] = true;

    const idle = memoryOf(controller.pid);
    resetPeak(controller.pid);
    let startedAt = performance.now();
    await client.create(kindOfPolicy(policy), policy);
    while ((await metricOf(controller, WRITES)) < KIT.length * count) {
      if (performance.now() - startedAt > GIVE_UP) throw new Error("the controller did not finish");
      await pause(100);
    }
    const generating = performance.now() - startedAt;
    const mib = peakMemoryOf(controller.pid) - idle;

    // Neither the controller nor its watches slow the plain creates.
    await controllers.stop();
    const made = await Promise.all(
      KIT.map(async (kind) => (await client.list(kind, { namespace: "kit-0" })).map((object) => ({ kind, object }))),
    );
    const plain = namesOf("plain-", count);
    await createNamespaces(client, plain, PARALLEL);
    const creates = plain.flatMap((namespace) =>
      made.flat().map(({ kind, object }) => {
        const { name, labels, annotations } = object.metadata ?? {};
        return () => client.create(kind, { ...object, metadata: { namespace, name, labels, annotations } });
      }),
    );
    startedAt = performance.now();
    await pMap(creates, async (create) => Boolean(await create()), { concurrency: PARALLEL });
    return { count, generating, plain: performance.now() - startedAt, mib };
  });
}

export async function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { namespaces: { type: "string", default: "10000" } } });
  const small = await measure(Math.ceil(Number(values.namespaces) / 10));
  const large = await measure(Number(values.namespaces));
  console.log(`\nThree objects for each namespace. ${describeMachine()}.`);
  printTable(
    [small, large].map(({ count, generating, plain, mib }) => ({
      Namespaces: figure(count),
      "Generated, s": figure(generating / SECOND, 1),
      "Plain creates, s": figure(plain / SECOND, 1),
      "The controller's peak over idle, MiB": figure(mib),
    })),
  );
  // Ten would be linear. The rest allows for noise.
  return judge([
    { what: "Time, over that of plain creates", value: large.generating / large.plain, atMost: 2 },
    { what: "Time, over that for a tenth of the namespaces", value: large.generating / small.generating, atMost: 12 },
    { what: "Memory, over that for a tenth of the namespaces", value: large.mib / small.mib, atMost: 12 },
  ]);
}

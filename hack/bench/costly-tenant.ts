// Whether a tenant with a thousand costly policies, whose own writes keep setting them off, fails another's write.
//   npm run bench -- costly-tenant [--writes 1200]
import { parseArgs } from "node:util";
import { waitUntil } from "../../server/dev/wait.ts";
import { NAMESPACED_VALIDATING_POLICIES, VALIDATING_POLICIES } from "../../server/features/policies/kinds.ts";
import { kinds } from "../../server/kube/kinds.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { dryRunOn, whileWriting, type Verdict, type Write } from "../../test/load/writers.ts";
import { lacksLabel, readyOf, storeUnchecked, validating } from "../../test/policies/cluster.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge } from "./support/report.ts";

const LOOP = "lists.range(900).all(a, lists.range(900).all(b, a + b >= 0))";

export async function run(args: string[]): Promise<boolean> {
  const count = Number(parseArgs({ args, options: { writes: { type: "string", default: "1200" } } }).values.writes);
  if (!Number.isInteger(count) || count < 1) throw new Error("--writes takes a whole number from 1");

  const { client, stop } = await startSystem({ controllers: 1, config: { policies: { enabled: true } } });
  async function isReady({ metadata }: RawObject): Promise<boolean> {
    const kind = metadata?.namespace ? NAMESPACED_VALIDATING_POLICIES : VALIDATING_POLICIES;
    return readyOf(await client.get(kind, metadata ?? {}))?.["status"] === "True";
  }
  const write = (namespace: string, label: string, verdict: Verdict): Write => ({
    name: `a ${label} ConfigMap in ${namespace}`,
    send: () =>
      dryRunOn(client, kinds.ConfigMap, { metadata: { name: "one", namespace, labels: { [label]: "true" } } }),
    expected: [verdict],
  });

  try {
    for (const name of ["team-a", "team-b", "team-c"]) await client.create(kinds.Namespace, { metadata: { name } });
    const policies = [
      validating("red", lacksLabel("red")),
      validating("blue", lacksLabel("blue"), { namespace: "team-b" }),
      ...Array.from({ length: 1000 }, (_, index) =>
        validating(`costly-${1000 + index}`, LOOP, { namespace: "team-a" }),
      ),
    ];
    await storeUnchecked(client, [policies[2]!, ...policies.toSpliced(2, 1)]);
    for (const policy of policies.slice(0, 3)) await waitUntil("the policies are Ready", () => isReady(policy));

    const writes = [
      write("team-a", "plain", "failed"),
      write("team-b", "plain", "admitted"),
      write("team-b", "blue", "refused"),
      write("team-c", "red", "refused"),
    ];
    const tally = await whileWriting(
      writes,
      (soFar) => waitUntil("the writes are sent", async () => soFar.writes > count),
      { writers: 4 },
    );
    console.log(`${figure(tally.writes)} writes on two replicas. ${describeMachine()}`);
    for (const { write: name, problem } of tally.failures) console.log(`${name}: ${problem}`);
    return judge([{ what: "Writes with the wrong answer, or none", value: tally.failures.length, atMost: 0 }]);
  } finally {
    await stop();
  }
}

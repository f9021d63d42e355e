// What Kyverno's unchanged Pod Security policies add to creating a compliant Pod.
import { parseArgs } from "node:util";
import { waitUntil } from "../../server/dev/wait.ts";
import { pathOf } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { enforceAll, untilPoliciesAreChecked } from "../../test/policies/cluster.ts";
import { enforcingPodSecurity, POD_SECURITY_SETS } from "../../test/policies/pod-security.ts";
import { startSystem } from "../../test/system.ts";
import { policyLibrary } from "./support/kyverno.ts";
import { describeMachine } from "./support/machine.ts";
import { countReviews } from "./support/replica.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { timeRound, typicalPod, WRITES_IN_A_ROUND } from "./support/typical-pod.ts";

const WAYS = ["exempt", "judged"] as const;
const WARM_UP_ROUNDS = 2;

interface Row {
  set: string;
  rounds: Record<(typeof WAYS)[number], number[]>[];
  calls: number;
}

const config = { exemptNamespaces: ["exempt"], domains: { enabled: false }, policies: { enabled: true } };

export async function run(args: string[]): Promise<boolean> {
  const options = { rounds: { type: "string", default: "10" }, set: { type: "string", multiple: true } } as const;
  const { values } = parseArgs({ args, options });
  const rows: Row[] = [];
  for (const set of values.set ?? POD_SECURITY_SETS) rows.push(await measure(set, Number(values.rounds)));

  const ratioOf = ({ rounds }: Row) => median(rounds.map(({ exempt, judged }) => median(judged) / median(exempt)));
  console.log(`\nOne writer, ${values.rounds} rounds of ${WRITES_IN_A_ROUND} for each set. ${describeMachine()}.`);
  printTable(
    rows.map((row) => ({
      Policies: row.set,
      "Exempt, p50 ms": figure(median(row.rounds.flatMap(({ exempt }) => exempt)), 2),
      "Judged, p50 ms": figure(median(row.rounds.flatMap(({ judged }) => judged)), 2),
      "Median, over exempt": figure(ratioOf(row), 2),
    })),
  );
  return judge(
    rows.flatMap((row) => [
      { what: `${row.set}: median create, over that in an exempt namespace`, value: ratioOf(row), atMost: 1.2 },
      { what: `${row.set}: calls`, value: row.calls, atMost: 0 },
    ]),
  );
}

function measure(set: string, count: number): Promise<Row> {
  return withLifetime(async (lifetime) => {
    const policies = await enforcingPodSecurity(policyLibrary(), set);
    const system = await startSystem({ config, replicas: 1, controllers: 1, durable: true });
    lifetime.onStop(system.stop);
    const { client } = system;
    for (const name of WAYS) await client.create(kinds.Namespace, { metadata: { name } });
    await untilPoliciesAreChecked(client);
    await enforceAll(client, policies);
    const body = typicalPod("violating", "judged", { securityContext: undefined });
    const path = pathOf(kinds.Pod, { namespace: "judged" });
    const violate = () => client.send({ method: "POST", path, query: { dryRun: "All" }, body });
    await waitUntil("a violation is refused", async () => (await violate()).status === 403);
    // Its probes would count as calls.
    await system.controllers.stop();

    for (let round = 0; round < WARM_UP_ROUNDS; round++) await timeRound(client, WAYS, `warm-up-${round}`);
    const before = await countReviews(system);
    const rounds = [];
    for (let round = 0; round < count; round++) rounds.push(await timeRound(client, WAYS, `${round}`));
    return { set, rounds, calls: (await countReviews(system)) - before };
  });
}

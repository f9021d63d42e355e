// What policies that do not match add to a called write, and what 300 policies add to a replica's memory.
import { parseArgs } from "node:util";
import { kinds } from "../../server/kube/kinds.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { enforceAll, matching, untilPoliciesAreChecked, validating } from "../../test/policies/cluster.ts";
import { enforcingPodSecurity } from "../../test/policies/pod-security.ts";
import { startSystem } from "../../test/system.ts";
import { policyLibrary } from "./support/kyverno.ts";
import { describeMachine, memoryOf } from "./support/machine.ts";
import { SHIPPED } from "./support/overlay.ts";
import { countReviews, replicaOf } from "./support/replica.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { timeRound, WRITES_IN_A_ROUND } from "./support/typical-pod.ts";

const WAYS = ["exempt", "judged"] as const;
const [MATCHING, ALL] = [30, 300];
const WARM_UP_ROUNDS = 3;

const config = { exemptNamespaces: ["exempt"], domains: { enabled: false }, policies: { enabled: true } };

/** The API server has no `image()`, so every Pod is sent to the replica. */
const CALLED = validating("called", "object.spec.containers.all(c, image(c.image).registry() != 'banned.test')", {
  matchConstraints: matching(["pods"]),
});

/** A copy for another team's namespace. */
function forTeam(policy: RawObject, team: number): RawObject {
  const text = JSON.stringify(policy).replaceAll('"kinds":["Pod"]', `$&,"namespaces":["team-${team}"]`);
  return renamed(JSON.parse(text) as RawObject, team);
}

const renamed = (policy: RawObject, copy: number) => ({
  ...policy,
  metadata: { name: `${policy.metadata?.name}-${copy}` },
});

const copiesOf = (policies: RawObject[], count: number, copy: (policy: RawObject, index: number) => RawObject) =>
  Array.from({ length: count }, (_, index) => copy(policies[index % policies.length] as RawObject, index));

export function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "8" } } });
  const library = policyLibrary();
  // The replica inherits it, and so has the young generation that it has in a pod.
  Object.assign(process.env, SHIPPED.env);
  return withLifetime(async (lifetime) => {
    const system = await startSystem({ config, replicas: 1, controllers: 1, gatewayCrds: false });
    lifetime.onStop(system.stop);
    const { client } = system;
    for (const name of WAYS) await client.create(kinds.Namespace, { metadata: { name } });
    await untilPoliciesAreChecked(client);
    const memory = () => memoryOf(replicaOf(system).pid ?? 0);
    const withNone = memory();

    async function measure(count: number, added: RawObject[]) {
      await enforceAll(client, added);
      for (let round = 0; round < WARM_UP_ROUNDS; round++) await timeRound(client, WAYS, `${count}-warm-up-${round}`);
      const before = await countReviews(system, "pods");
      const rounds = [];
      for (let round = 0; round < Number(values.rounds); round++) {
        rounds.push(await timeRound(client, WAYS, `${count}-${round}`));
      }
      const calls = ((await countReviews(system, "pods")) - before) / (rounds.length * WRITES_IN_A_ROUND);
      // The machine's speed drifts between the two counts, and an exempt write drifts with it.
      const overExempt = median(rounds.map(({ exempt, judged }) => median(judged) / median(exempt)));
      return { count, calls, overExempt, p50: median(rounds.flatMap(({ judged }) => judged)), memory: memory() };
    }

    const podSecurity = await enforcingPodSecurity(library, "pod-security");
    const few = await measure(MATCHING, [CALLED, ...copiesOf(podSecurity, MATCHING - 1, renamed)]);
    const many = await measure(
      ALL,
      copiesOf(podSecurity, ALL - MATCHING, (one, index) => forTeam(one, MATCHING + index)),
    );

    console.log(`\nOne writer and one replica. ${MATCHING} policies match. ${describeMachine()}.`);
    printTable(
      [few, many].map((row) => ({
        Policies: figure(row.count),
        "Judged, p50 ms": figure(row.p50, 2),
        "Over exempt": figure(row.overExempt, 2),
        "Memory, MiB": figure(row.memory, 1),
      })),
    );
    return judge([
      { what: "calls for each judged write", value: Math.min(few.calls, many.calls), atLeast: 1 },
      {
        what: `a write under ${ALL}, over one under ${MATCHING}`,
        value: many.overExempt / few.overExempt,
        atMost: 1.1,
      },
      { what: "memory with no policy, in MiB", value: withNone, atMost: 100 },
      { what: `memory with ${ALL}, in MiB`, value: many.memory, atMost: 150 },
    ]);
  });
}

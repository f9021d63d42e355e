// How long a policy takes from apply to Ready, beside a ValidatingAdmissionPolicy's time from apply to its first refusal.
// After each Ready, every write that violates the policy must be refused, and no other write may fail.
//   npm run bench -- policy-ready [--tries 200]
import { parseArgs } from "node:util";
import {
  VALIDATING_ADMISSION_POLICIES,
  VALIDATING_BINDINGS,
  VALIDATING_POLICIES,
} from "../../server/features/policies/kinds.ts";
import { WatchCache, whole } from "../../server/kube/cache.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import type { KubeObject, Resource } from "../../server/kube/object.ts";
import { fieldsOf } from "../../server/support/json.ts";
import { silentLogger } from "../../server/support/log.ts";
import { MINUTE, pause } from "../../server/support/time.ts";
import { dryRunOn, verdictOf, whileWriting, type Write } from "../../test/load/writers.ts";
import { lacksLabel, matching, readyOf, untilPoliciesAreChecked, validating } from "../../test/policies/cluster.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";

/** Each takes about a second, since the API server compiles its policies that often. */
const MOST_NATIVE_TRIES = 30;

/** The kind alternates, so that each try needs a new entry. */
const kindAt = (round: number): Resource<KubeObject> => (round % 2 ? kinds.Secret : kinds.ConfigMap);

const policyAt = (round: number, label: string) =>
  validating("bench", lacksLabel(label), { matchConstraints: matching([kindAt(round).plural]) });

const send = (client: KubeClient, kind: Resource<KubeObject>, label = "other") =>
  dryRunOn(client, kind, { metadata: { namespace: "default", name: "one", labels: { [label]: "true" } } });

async function timeOurs(client: KubeClient, tries: number) {
  const watching = new AbortController();
  const policies = new WatchCache(client, VALIDATING_POLICIES, { log: silentLogger(), keep: whole });
  void policies.run(watching.signal);
  const times = [];
  let slipped = 0;
  try {
    for (let round = 0; round < tries; round++) {
      const start = performance.now();
      const { metadata } = await client.apply(VALIDATING_POLICIES, policyAt(round, `ours-${round}`), "bench");
      const isReady = () => {
        const ready = readyOf(policies.get("bench"));
        return ready?.["status"] === "True" && ready["observedGeneration"] === metadata?.generation;
      };
      if (!(await policies.until(isReady, AbortSignal.timeout(MINUTE))))
        throw new Error("the policy never became Ready");
      times.push(performance.now() - start);
      const replies = await Promise.all(Array.from({ length: 6 }, () => send(client, kindAt(round), `ours-${round}`)));
      if (replies.some((reply) => verdictOf(reply) !== "refused")) slipped++;
    }
  } finally {
    watching.abort();
  }
  return { times, slipped };
}

async function timeNative(client: KubeClient, tries: number): Promise<number[]> {
  const metadata = { name: "bench" };
  await client.create(VALIDATING_BINDINGS, { metadata, spec: { policyName: "bench", validationActions: ["Deny"] } });
  const times = [];
  for (let round = 0; round < tries; round++) {
    // Or each would start just after the API server had compiled the last, and wait the longest.
    await pause((round * 618) % 1000);
    const { validationActions: _, ...spec } = fieldsOf(policyAt(round, `native-${round}`)["spec"]);
    const start = performance.now();
    await client.apply(VALIDATING_ADMISSION_POLICIES, { metadata, spec }, "bench");
    while ((await send(client, kindAt(round), `native-${round}`)).status < 300) await pause(5);
    times.push(performance.now() - start);
  }
  return times;
}

export async function run(args: string[]): Promise<boolean> {
  const tries = Number(parseArgs({ args, options: { tries: { type: "string", default: "200" } } }).values.tries);
  if (!Number.isInteger(tries) || tries < 1) throw new Error("--tries takes a whole number from 1");
  console.log(`From apply to in force, with two replicas. ${describeMachine()}`);

  const { client, stop } = await startSystem({ controllers: 1, config: { policies: { enabled: true } } });
  try {
    await untilPoliciesAreChecked(client);
    const writes = [0, 1]
      .map(kindAt)
      .map((kind): Write => ({ name: kind.kind, send: () => send(client, kind), expected: ["admitted"] }));
    let ours = { times: [] as number[], slipped: 0 };
    let native: number[] = [];
    async function measure() {
      ours = await timeOurs(client, tries);
      native = await timeNative(client, Math.min(tries, MOST_NATIVE_TRIES));
    }
    const { failures } = await whileWriting(writes, measure, { writers: 2, thinkTime: 20 });

    const rowOf = (name: string, times: number[]) => ({
      Policy: name,
      Tries: figure(times.length),
      "Median (ms)": figure(median(times)),
      "p99 (ms)": figure(quantile(times, 0.99)),
    });
    printTable([
      rowOf("ValidatingPolicy, to Ready", ours.times),
      rowOf("ValidatingAdmissionPolicy, to a refusal", native),
    ]);
    return judge([
      { what: "Tries in which a violation was not refused after Ready", value: ours.slipped, atMost: 0 },
      { what: "Other writes that failed", value: failures.length, atMost: 0 },
      { what: "Median, as a multiple of Kubernetes' own", value: median(ours.times) / median(native), atMost: 3 },
    ]);
  } finally {
    await stop();
  }
}

// What five library rules add to creating a Pod, beside the API server's own ways of checking one.
import { parseArgs } from "node:util";
import { kinds, resource } from "../../server/api.ts";
import type { System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { pathOf } from "../../server/kube/client.ts";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { FIVE_RULES } from "../../test/library/objects.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { bypassForwarder, countReviews } from "./support/replica.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { timeRound, typicalPod, WRITES_IN_A_ROUND } from "./support/typical-pod.ts";

/** Each way has a namespace of its own. */
const WAYS = {
  exempt: "Nothing (an exempt namespace)",
  "pod-security": "Pod Security admission (one of the five)",
  policy: "A ValidatingAdmissionPolicy",
  skipped: "Gatehouse, skipped",
  called: "Gatehouse, called",
};
type Way = keyof typeof WAYS;

/** It complies, but only the rule knows that a host's name has no case. */
const IN_DOUBT = { image: "Registry.example.com/shop/app:1.4.2" };

const WARM_UP_ROUNDS = 3;

const config = { exemptNamespaces: ["exempt", "pod-security", "policy"], rules: FIVE_RULES };

export function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { rounds: { type: "string", default: "15" } } });
  return withLifetime(async (lifetime) => {
    const system = await startSystem({ config, replicas: 1, controllers: 1, durable: true });
    lifetime.onStop(system.stop);
    await bypassForwarder(system);
    await prepare(system);
    // Its probes would count as calls.
    await system.controllers.stop();

    const all = Object.keys(WAYS) as Way[];
    const time = (label: string) => timeRound(system.client, all, label, { called: IN_DOUBT });
    for (let round = 0; round < WARM_UP_ROUNDS; round++) await time(`warm-up-${round}`);
    const before = await countReviews(system);
    const rounds: Record<Way, number[]>[] = [];
    for (let round = 0; round < Number(values.rounds); round++) rounds.push(await time(`${round}`));
    const timesOf = (way: Way) => rounds.flatMap((round) => round[way]);
    const otherCalls = (await countReviews(system)) - before - timesOf("called").length;

    const ratiosOf = (way: Way) => rounds.map((round) => median(round[way]) / median(round.exempt));
    console.log(`\nOne writer, ${rounds.length} rounds of ${WRITES_IN_A_ROUND}. ${describeMachine()}.`);
    printTable(
      all.map((way) => ({
        "Checked by": WAYS[way],
        "p50 ms": figure(median(timesOf(way)), 2),
        "p99 ms": figure(quantile(timesOf(way), 0.99), 2),
        "Median, over exempt": figure(median(ratiosOf(way)), 2),
        "Range of rounds": [0, 1].map((end) => figure(quantile(ratiosOf(way), end), 2)).join(" to "),
      })),
    );
    return judge([
      { what: "median create, over that in an exempt namespace", value: median(ratiosOf("skipped")), atMost: 1.2 },
      { what: "calls, other than one for each Pod in doubt", value: Math.abs(otherCalls), atMost: 0 },
    ]);
  });
}

/** Makes the namespaces and the policy, and waits until each way but the first refuses a violation. */
async function prepare({ client }: System): Promise<void> {
  for (const name of Object.keys(WAYS)) {
    const labels = name === "pod-security" ? { "pod-security.kubernetes.io/enforce": "restricted" } : undefined;
    await client.create(kinds.Namespace, { metadata: { name, labels } });
  }

  // The policy's checks are the rules' own skipIf, so that neither side has the better CEL.
  const { paths } = await loadRuleSet(parseConfig(config));
  const expressions = new Set(
    [...paths.values()]
      .flatMap(({ rules }) => rules)
      .flatMap((rule) => (rule.resource.kind === "Pod" ? rule.variants.flatMap(({ skipIf }) => skipIf ?? []) : [])),
  );
  if (expressions.size !== Object.keys(FIVE_RULES).length) throw new Error("the five rules do not have five skipIf");
  const create = (kind: string, spec: object) =>
    client.create(resource("admissionregistration.k8s.io/v1", kind, { clusterScoped: true }), {
      metadata: { name: "five-rules" },
      spec,
    });
  await create("ValidatingAdmissionPolicy", {
    matchConstraints: {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "policy" } },
      resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
    },
    validations: [...expressions].map((expression) => ({ expression, reason: "Forbidden" })),
  });
  await create("ValidatingAdmissionPolicyBinding", { policyName: "five-rules", validationActions: ["Deny"] });

  for (const namespace of Object.keys(WAYS).slice(1)) {
    const body = typicalPod("violating", namespace, { securityContext: undefined });
    const call = { method: "POST", path: pathOf(kinds.Pod, { namespace }), query: { dryRun: "All" }, body } as const;
    await waitUntil(`${namespace} refuses a violation`, async () => (await client.send(call)).status === 403);
  }
}

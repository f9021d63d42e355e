// How long 50 new rules over 15 kinds take to be registered and to pass the gate, once the replicas are ready.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { System } from "../../server/dev/system.ts";
import { rowsOf, type Report } from "../../server/gate/report.ts";
import { BUILT_IN_BODIES } from "../../server/gate/third-party/built-in-bodies.ts";
import { SECOND } from "../../server/support/time.ts";
import { startSystem } from "../../test/system.ts";
import { whileCreatingConfigMaps } from "./support/config-maps.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

const RULES = 50;
const CLIENTS = 8;
const KINDS = {
  ConfigMap: "configmaps",
  Secret: "secrets",
  ServiceAccount: "serviceaccounts",
  Service: "services",
  PersistentVolumeClaim: "persistentvolumeclaims",
  Pod: "pods",
  Deployment: "deployments.apps",
  StatefulSet: "statefulsets.apps",
  DaemonSet: "daemonsets.apps",
  ReplicaSet: "replicasets.apps",
  Job: "jobs.batch",
  CronJob: "cronjobs.batch",
  NetworkPolicy: "networkpolicies.networking.k8s.io",
  LimitRange: "limitranges",
  HorizontalPodAutoscaler: "horizontalpodautoscalers.autoscaling",
};

/** Each rule takes two kinds, and every fifth is a mutator. A rule with conditions of its own shares no entry. */
const moduleOf = (ownConditions: boolean) => `import { defineRule, kinds } from "gatehouse";

const BODIES = ${JSON.stringify(Object.entries(KINDS).map(([kind, name]) => [kind, BUILT_IN_BODIES.get(name)]))};
const matchConditions = ${ownConditions} ? [{ name: "named", expression: "has(object.metadata)" }] : [];
const violation = { code: "marked", field: "metadata.labels", message: "It is marked.", remedy: "Remove the label." };

export default Array.from({ length: ${RULES} }, (_, n) => {
  const name = "rule-" + n;
  const taken = [n, n + 4].map((index) => BODIES[index % BODIES.length]);
  const isMarked = ({ metadata }) => metadata?.labels?.mark === name;
  const probeOf = ([kind, body]) => {
    const { group, versions } = kinds[kind];
    const apiVersion = [group, versions[0]].filter(Boolean).join("/");
    return { object: { ...body, apiVersion, kind, metadata: { labels: { mark: name } } } };
  };
  return defineRule({
    name,
    match: taken.map(([kind]) => ({ resource: kinds[kind], matchConditions })),
    ...(n % 5 === 0
      ? { mutate: (object) => void (isMarked(object) && delete object.metadata.labels.mark) }
      : { validate: (object) => (isMarked(object) ? [violation] : []) }),
    probe: taken.map(probeOf),
  });
});
`;

export async function run(args: string[]): Promise<boolean> {
  parseArgs({ args });
  console.log(`${RULES} rules over ${Object.keys(KINDS).length} kinds, and ${CLIENTS} writers. ${describeMachine()}`);
  const results = [
    { layout: "Shared entries", ...(await measure(moduleOf(false))) },
    { layout: "An entry for each rule", ...(await measure(moduleOf(true))) },
  ];
  printTable(
    results.map(({ layout, result, sent, failures }) => ({
      Layout: layout,
      Entries: figure(result.entries),
      "Ready to passed (s)": figure(result.seconds, 1),
      "Failed writes": `${failures.length} of ${figure(sent)}`,
    })),
  );
  return judge(
    results.flatMap(({ layout, result, failures }) => [
      { what: `${layout}: seconds`, value: result.seconds, atMost: 15 },
      { what: `${layout}: failed writes`, value: failures.length, atMost: 0 },
    ]),
  );
}

function measure(rules: string) {
  return withLifetime(async (lifetime) => {
    const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
    lifetime.onStop(() => rm(dir, { recursive: true }));
    const [config, module] = [join(dir, "config.yaml"), join(dir, "rules.ts")];
    await Promise.all([writeFile(config, "modules: []"), writeFile(module, rules)]);
    const system = await startSystem({ config });
    lifetime.onStop(system.stop);
    await writeFile(config, "modules: [rules.ts]");
    return whileCreatingConfigMaps(system.client, CLIENTS, () => timeRollOut(system));
  });
}

/** The time includes the old replicas' drain and the replacement of both controllers, as an upgrade's would. */
async function timeRollOut({ replicas, rollOut }: System) {
  const old = replicas.members;
  let readyAt = NaN;
  replicas.on("change", () => {
    const ready = replicas.members.filter((member) => member.ready && !old.includes(member));
    if (Number.isNaN(readyAt) && ready.length === old.length) readyAt = performance.now();
  });
  const report = await rollOut();
  return { seconds: (performance.now() - readyAt) / SECOND, entries: provedEntries(report) };
}

function provedEntries(report: Report): number {
  const rows = rowsOf(report);
  const weak = rows.find(({ cells }) => cells.some(({ result }) => result !== "proved"));
  if (weak) throw new Error(`the gate passed without proving ${JSON.stringify(weak)}`);
  return rows.length;
}

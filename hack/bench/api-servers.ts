// Two API servers on one etcd, one of which hears late of the webhook configurations, through planned changes.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { DEFAULT_INSTALLATION } from "../../server/config/installation.ts";
import { ROTATE_ANNOTATION, ROTATION_ANNOTATION } from "../../server/controller/certificates/secrets.ts";
import type { System } from "../../server/dev/system.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { waitForAdmission } from "../../server/gate/gate.ts";
import { failuresOf, type Report } from "../../server/gate/report.ts";
import type { KubeClient } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { resource, type Resource } from "../../server/kube/object.ts";
import { messageOf } from "../../server/support/errors.ts";
import { parseDuration, pause, SECOND } from "../../server/support/time.ts";
import { startLaggingApiServer, type LaggingApiServer } from "../../test/lagging-api-server.ts";
import { startSystem } from "../../test/system.ts";
import { whileCreatingConfigMaps } from "./support/config-maps.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

const CLIENTS = 2;

/** Each rule refuses a label of its own name. One new rule joins an entry that exists, and one needs a new entry. */
const CONFIG_MAPS = resource("v1", "ConfigMap");
const FIRST_RULES = { first: CONFIG_MAPS };
const LATER_RULES = { ...FIRST_RULES, second: CONFIG_MAPS, third: resource("v1", "ServiceAccount") };

const moduleOf = (rules: Record<string, Resource>) => `import { defineRule, kinds } from "gatehouse";

export default Object.entries(${JSON.stringify(rules)}).map(([name, { kind }]) =>
  defineRule({
    name,
    match: [kinds[kind]],
    validate: ({ metadata }) =>
      metadata?.labels?.[name] ? [{ code: "marked", field: "metadata", message: "Marked " + name, remedy: "Unmark it." }] : [],
    probe: { object: { apiVersion: "v1", kind, metadata: { labels: { [name]: "yes" } } } },
  }),
);
`;

export function run(args: string[]): Promise<boolean> {
  const options = { lag: { type: "string", default: "8s" }, settle: { type: "string", default: "12s" } } as const;
  const { values } = parseArgs({ args, options });
  const lag = parseDuration(values.lag);
  if (!lag) throw new Error("--lag takes a duration, such as 8s");
  console.log(`A lag of ${values.lag}, and a settleTime of ${values.settle}. ${describeMachine()}`);

  return withLifetime(async (lifetime) => {
    const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
    lifetime.onStop(() => rm(dir, { recursive: true }));
    const module = join(dir, "rules.ts");
    await writeFile(module, moduleOf(FIRST_RULES));
    const config = { modules: [module], certificates: { settleTime: values.settle } };
    const system = await startSystem({ controllers: 1, config });
    lifetime.onStop(system.stop);
    const lagging = await startLaggingApiServer(system, lifetime);
    await waitForAdmission({ client: system.client });
    lagging.lag = lag;

    async function underLoad<T>(change: string, work: () => Promise<T>) {
      console.error(change);
      const first = await whileCreatingConfigMaps(system.client, CLIENTS, () =>
        whileCreatingConfigMaps(lagging.client, CLIENTS, work),
      );
      return { change, first, second: first.result, result: first.result.result };
    }
    const rules = await underLoad("New rules", () => addRules(system, lagging, module));
    const rotation = await underLoad("CA rotation", () => rotateCa(system, lag));

    printTable(
      [rules, rotation].map(({ change, first, second }) => ({
        Change: change,
        "Failed on the first": `${first.failures.length} of ${figure(first.sent)}`,
        "Failed on the lagging one": `${second.failures.length} of ${figure(second.sent)}`,
      })),
    );
    const failures = [rules, rotation].flatMap(({ first, second }) => [...first.failures, ...second.failures]);
    for (const message of [...new Set(failures)].slice(0, 3)) console.log(message);
    return judge([
      { what: "Failed writes", value: failures.length, atMost: 0 },
      { what: "Rounds of the gate that only the lagging server failed", value: rules.result.heldBack, atLeast: 1 },
      { what: "Rules that a server did not enforce when the gate passed", value: rules.result.unenforced, atMost: 0 },
      { what: "Writes that slipped past the old rule meanwhile", value: rules.result.slipped, atMost: 0 },
    ]);
  });
}

async function addRules(system: System, lagging: LaggingApiServer, module: string) {
  await writeFile(module, moduleOf(LATER_RULES));
  let heldBack = 0;
  const onProgress = (report: Report) => {
    const failures = failuresOf(report);
    if (failures.length > 0 && failures.every(({ target }) => target === lagging.name)) heldBack++;
  };
  async function rollOut() {
    await system.replicas.roll();
    await waitForAdmission({ client: system.client, onProgress });
    const checks = [system.client, lagging.client].flatMap((client) =>
      Object.entries(LATER_RULES).map(([name, kind]) => enforces(client, name, kind)),
    );
    return (await Promise.all(checks)).filter((enforced) => !enforced).length;
  }

  const unenforced = rollOut();
  const isOver = () => Promise.race([unenforced.then(() => true), pause(50)]);
  let slipped = 0;
  while (!(await isOver())) if (!(await enforces(lagging.client, "first", CONFIG_MAPS))) slipped++;
  return { heldBack, slipped, unenforced: await unenforced };
}

function enforces(client: KubeClient, rule: string, kind: Resource): Promise<boolean> {
  const metadata = { namespace: "default", generateName: "marked-", labels: { [rule]: "yes" } };
  return client.create(kind, { metadata }).then(
    () => false,
    (error: unknown) => messageOf(error).includes(`Marked ${rule}`),
  );
}

/** Ends once the lagging server, too, has dropped the old CA. */
async function rotateCa({ client }: System, lag: number): Promise<void> {
  const secret = { namespace: DEFAULT_INSTALLATION.namespace, name: DEFAULT_INSTALLATION.caSecret };
  const isRotating = async () =>
    Boolean((await client.get(kinds.Secret, secret))?.metadata?.annotations?.[ROTATION_ANNOTATION]);
  await client.patch(kinds.Secret, secret, "merge", { metadata: { annotations: { [ROTATE_ANNOTATION]: "now" } } });
  await waitUntil("the rotation has begun", isRotating);
  await waitUntil("the rotation has ended", async () => !(await isRotating()));
  await pause(lag + SECOND);
  await waitForAdmission({ client });
}

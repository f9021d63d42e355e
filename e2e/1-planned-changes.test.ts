import { describe, expect, test } from "vitest";
import { kinds } from "../server/kube/kinds.ts";
import { pause } from "../server/support/time.ts";
import { CONFIGURATION, SYSTEM_NAMESPACE, WEBHOOK } from "../test/names.ts";
import { loseSecrets, rotateCa, rotateLeaf, rotationStep } from "./support/certificates.ts";
import { client, inSystem, kubectl, kubectlApply, passGate } from "./support/cluster.ts";
import { mutating, registeredPaths } from "./support/configurations.ts";
import { expectNoFailedWrite, moreWrites, type Tally } from "./support/load.ts";
import { apply } from "./support/overlay.ts";
import { leader, lease, podNames, podsOf, rollout, settled, signal } from "./support/pods.ts";
import { domain, TENANT } from "./support/tenant.ts";

const MUTATING_PATH = "/mutate/domains.gatehouse.dev";

const RESTARTS = Number(process.env.E2E_RESTARTS);

/** Longer than the Lease's 15 s, so that the controllers lose it. */
const CONTROLLER_OUTAGE = 17_000;

/** Each leaves the cluster as it found it, so that it can be repeated. */
const CHANGES: Record<string, (tally: Tally) => Promise<void>> = {
  async [`${RESTARTS} rolling restarts`]() {
    for (let restart = 0; restart < RESTARTS; restart++) {
      await inSystem("rollout", "restart", `deployment/${WEBHOOK}`);
      await rollout("webhook");
    }
    await settled();
  },

  async "a Config change that removes a path with a second field manager, and one that adds it"() {
    await addSelectorAsAksDoes();
    await apply({ config: { rules: { "domain-defaults": { mode: "off" } } } });
    await expect.poll(registeredPaths).not.toContain(MUTATING_PATH);
    await apply();
    await expect.poll(registeredPaths).toContain(MUTATING_PATH);
    await settled();
  },

  async "a drain of each node"() {
    const workers = await kubectl("get", "nodes", "--selector=!node-role.kubernetes.io/control-plane", "-o=name");
    for (const node of workers.trim().split("\n")) {
      await kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=3m");
      await settled();
      expect((await podsOf("webhook")).map(({ spec }) => `node/${spec?.nodeName}`)).not.toContain(node);
      await kubectl("uncordon", node);
    }
  },

  async "scaling from 2 to 4 to 2"(tally) {
    await apply({ replicas: 4 });
    await settled(4);
    await moreWrites(tally, 200);
    await apply();
    await settled();
  },

  async "3 leaf rotations"(tally) {
    for (let rotation = 0; rotation < 3; rotation++) await rotateLeaf(tally);
  },

  "a CA rotation": (tally) => rotateCa(tally),

  "a CA rotation whose leader is killed half-way": (tally) =>
    rotateCa(tally, async () => {
      await signal(String(await leader()), "SIGKILL");
      expect(await rotationStep()).toBeDefined();
    }),

  "the deletion of both Secrets": loseSecrets,

  async "every controller stopped"() {
    await onEachController((pod) => signal(pod, "SIGSTOP"));
    const { renewTime } = await lease();
    await expect.poll(() => Date.now() - Date.parse(renewTime)).toBeGreaterThan(CONTROLLER_OUTAGE);
    await onEachController((pod) => signal(pod, "SIGCONT"));
    await expectControllersToWork();
  },

  async "every controller starved of CPU"() {
    await onEachController(starve);
    await expectControllersToWork();
  },
};

describe("no write fails during", () => {
  const changes = Object.entries(CHANGES);
  const goal = Number(process.env.E2E_WRITES);
  let writes = 0;

  for (const [name, change] of changes) {
    test(name, async (context) => {
      writes += (await expectNoFailedWrite(context, change)).writes;
    });
  }

  if (goal > 0) {
    test(`the same again, in turn, up to ${goal.toLocaleString("en")} writes`, { timeout: 0 }, (context) =>
      expectNoFailedWrite(context, async (tally) => {
        let turn = 0;
        do await changes[turn++ % changes.length]![1](tally);
        while (writes + tally.writes < goal && tally.failures.length === 0);
      }),
    );
  }
});

/** AKS adds this to every entry. It must survive the controller, and must not keep the entry alive. */
async function addSelectorAsAksDoes() {
  const value = { key: "control-plane", operator: "DoesNotExist" };
  const patch = [{ op: "add", path: "/webhooks/0/namespaceSelector/matchExpressions/-", value }];
  const query = { fieldManager: "admissionsenforcer" };
  const patched = await client.patch(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION }, "json", patch, {
    query,
  });
  await passGate();
  expect(await mutating()).toEqual(patched);
}

async function onEachController(act: (pod: string) => Promise<unknown>) {
  await Promise.all((await podNames("controller")).map(act));
}

/** Leaves the controller 1% of a core, which it has to share with a busy loop. */
async function starve(pod: string) {
  await limitCpu(pod, "10m");
  const rival = inSystem(
    "exec",
    pod,
    "--",
    "node",
    "-e",
    `const end = ${Date.now() + CONTROLLER_OUTAGE}; while (Date.now() < end);`,
  );
  await Promise.all([rival, pause(CONTROLLER_OUTAGE).then(() => limitCpu(pod, "1"))]);
}

async function limitCpu(name: string, cpu: string) {
  const ref = { namespace: SYSTEM_NAMESPACE, name };
  const containers = [{ name: "controller", resources: { requests: { cpu: "10m" }, limits: { cpu } } }];
  await client.patch(kinds.Pod, ref, "strategic", { spec: { containers } }, { subresource: "resize" });
  await expect
    .poll(async () => (await client.get(kinds.Pod, ref))?.status?.containerStatuses?.[0]?.resources?.limits?.cpu)
    .toBe(cpu);
}

async function expectControllersToWork() {
  const name = `after-${Date.now()}`;
  await kubectlApply([domain(name, `${name}.example.com`)]);
  await kubectl("-n", TENANT, "wait", `domains.gatehouse.dev/${name}`, "--for=condition=Ready", "--timeout=2m");
}

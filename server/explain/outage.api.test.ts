// Many Configs' entries are registered at once, each for the objects with its label, and no replica answers them.
import { once } from "node:events";
import { createServer } from "node:net";
import pMap from "p-map";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { waitUntil } from "../dev/wait.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { stateOf } from "../rules/state.ts";
import { explain } from "./explain.ts";
import { aboutKind, aboutManifest } from "./question.ts";
import { CLUSTER, load, samples } from "./testing/samples.ts";

const COUNT = Number(process.env["EXPLAIN_CONFIGS"] ?? 20);
const SEED = Number(process.env["EXPLAIN_SEED"] ?? 1);

const down = createServer((socket) => socket.destroy());
let plane;

beforeAll(async () => {
  await once(down.listen(0, "127.0.0.1"), "listening");
  plane = await startControlPlane();
  for (const namespace of CLUSTER.filter(({ kind }) => kind === "Namespace"))
    await plane.client.create(kinds.Namespace, namespace);
});
afterAll(async () => {
  await plane?.stop();
  down.close();
});

async function goesThrough(body): Promise<boolean> {
  const path = pathOf(kinds[body.kind], { namespace: body.metadata.namespace });
  const reply = await plane.client.send({ method: "POST", path, body, query: { dryRun: "All" } });
  if (reply.status !== 201) expect(reply.body.message).toContain("failed calling webhook");
  return reply.status === 201;
}

const labelled = (object, sample) => ({
  ...object,
  metadata: { ...object.metadata, labels: { ...object.metadata.labels, sample } },
});

/** Resolves once the API server calls them, which it shows by calling an entry that is written with them. */
async function register(sample: string, entries) {
  const clientConfig = { url: `https://127.0.0.1:${down.address().port}/` };
  for (const [phase, kind] of Object.entries({
    mutate: kinds.MutatingWebhookConfiguration,
    validate: kinds.ValidatingWebhookConfiguration,
  })) {
    const webhookOf = (name, settings, label) => ({
      name,
      ...settings,
      clientConfig,
      objectSelector: { matchLabels: { sample: label } },
    });
    const rules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }];
    const canary = webhookOf(
      "canary.example.com",
      { rules, sideEffects: "None", admissionReviewVersions: ["v1"] },
      sample + phase,
    );
    const own = entries
      .filter((entry) => entry.phase === phase)
      .map(({ name, webhook }) => webhookOf(name, webhook, sample));
    await plane.client.create(kind, { metadata: { name: sample }, webhooks: [...own, canary] });
    const map = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "canary", namespace: "default" } };
    await waitUntil("the entries are called", async () => !(await goesThrough(labelled(map, sample + phase))));
  }
}

test("what explain says of an outage is what the API server does", { timeout: 120_000 + 5000 * COUNT }, async () => {
  const state = stateOf(CLUSTER);
  const seen = { passed: 0, failed: 0, all: 0, some: 0, none: 0 };
  async function compare({ config: written, hasPolicy, writes }, index: number) {
    const { config, ruleSet } = load(written, hasPolicy);
    await register(`sample-${index}`, ruleSet.entries);
    for (const write of writes) {
      const object = labelled(write.written, `sample-${index}`);
      const asker = { namespace: object.metadata.namespace };
      const survive = async (question) => (await explain(question, ruleSet, config, state)).outage.survive;
      const actual = (await goesThrough(object)) ? "all" : "none";
      const context = JSON.stringify({ written, hasPolicy, object });
      expect(await survive(aboutManifest(object, ruleSet, asker)), context).toBe(actual);
      const general = await survive(aboutKind(object.kind, ruleSet, asker)[0]);
      expect([actual, "some"], context).toContain(general);
      seen[actual === "all" ? "passed" : "failed"]++;
      seen[general]++;
    }
  }
  await pMap(samples(COUNT, SEED, 8), compare, { concurrency: 4 });
  for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(COUNT / 5);
  if (process.env["EXPLAIN_CONFIGS"]) console.log(seen);
});

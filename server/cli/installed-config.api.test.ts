import { afterAll, beforeAll, expect, test } from "vitest";
import { createForTest } from "../../test/create.ts";
import { gatehouse } from "../../test/run.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { kinds } from "../kube/kinds.ts";

let cluster, client;

const workload = (namespace, name, spec) => ({
  metadata: { namespace, name },
  spec: { selector: { matchLabels: { app: name } }, template: { metadata: { labels: { app: name } }, spec } },
});

beforeAll(async () => {
  cluster = await startControlPlane();
  ({ client } = cluster);
  await client.create(kinds.Namespace, { metadata: { name: "platform" } });
  await client.create(kinds.Deployment, workload("default", "web", { containers: [{ name: "app", image: "nginx" }] }));
});
afterAll(() => cluster?.stop());

const run = (...args) => gatehouse(...args, "--kubeconfig", cluster.kubeconfig);
const refusal = (cause) => ({ code: 2, stdout: "", stderr: expect.stringMatching(`${cause}[^]*--config`) });

/** The objects that the chart and the overlays lead to the Config by. */
async function installWith(config, name = "guard") {
  const labels = { "app.kubernetes.io/name": "gatehouse" };
  const annotations = { "gatehouse.dev/namespace": "platform" };
  await createForTest(client, kinds.ValidatingWebhookConfiguration, { metadata: { name, labels, annotations } });
  const configMap = { name: `${name}-config-5f7c` };
  const metadata = { namespace: "platform", ...configMap };
  const data = { "config.yaml": `installation: { name: ${name}, namespace: platform }\n${config}` };
  await createForTest(client, kinds.ConfigMap, { metadata, data });
  const container = {
    name: "webhook",
    image: "gatehouse",
    args: ["serve", "--config", "/etc/gatehouse/config.yaml"],
    volumeMounts: [{ name: "config", mountPath: "/etc/gatehouse" }],
  };
  const pod = { containers: [container], volumes: [{ name: "config", configMap }] };
  await createForTest(client, kinds.Deployment, workload("platform", `${name}-webhook`, pod));
}

test("audit uses the installed Config, and says what no rule looked at", async () => {
  await installWith("rules: { pinned-images: {} }");
  const { code, stdout, stderr } = await run("audit");
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("platform/guard-config-5f7c") });
  expect(stdout).toMatch(/^error: Deployment default\/web: .*\[pinned-images\/tag\]\n/);
  expect(stdout).toContain("notice: no rule looked at 1 Deployment.apps\n");
  expect(stdout).toMatch(/notice: no rule looked at any kind other than .*\bPod\b/);
  expect(stdout).toContain("Failed: 2 objects, 1 refused, 1 that no rule looked at.");
});

test("audit names a custom workload, whose template no rule looked at", async () => {
  await installWith("rules: { pinned-images: {} }");
  const rollout = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", name: "canary", uid: "1", controller: true };
  for (const name of ["canary-1", "canary-2"]) {
    const { metadata, spec } = workload("default", name, { containers: [{ name: "app", image: "nginx:1" }] });
    await createForTest(client, kinds.ReplicaSet, { metadata: { ...metadata, ownerReferences: [rollout] }, spec });
  }
  expect((await run("audit")).stdout).toContain("notice: no rule looked at 1 Deployment.apps, 1 Rollout.argoproj.io\n");
});

test("audit runs no code from the cluster, and adopt needs none", async () => {
  await installWith("modules: [rules.js]");
  expect(await run("audit")).toEqual(refusal("has modules"));
  expect(await run("adopt")).toMatchObject({ code: 0, stderr: expect.stringContaining("the installed Config") });
});

test.each(["audit", "adopt"])("%s does not guess where there is no installation, or more than one", async (command) => {
  expect(await run(command)).toEqual(refusal("is not installed"));
  await Promise.all(["first", "second"].map((name) => installWith("", name)));
  expect(await run(command)).toEqual(refusal("several installations: first, second"));
});

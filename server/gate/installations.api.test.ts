import { afterAll, beforeAll, expect, test } from "vitest";
import { createForTest } from "../../test/create.ts";
import { installationOf } from "../config/installation.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { install } from "../dev/install/install.ts";
import { kinds } from "../kube/kinds.ts";
import { waitForAdmission } from "./gate.ts";
import { failuresOf } from "./report.ts";
import { gatehouseGate } from "./testing/command.ts";
import { startInstallation } from "./testing/installation.ts";
import { expectDiagnosis, gateOnce, gridOf } from "./testing/stage.ts";

const RELEASED = installationOf();
const GUARD = installationOf({ name: "guard", namespace: "platform" });
const LABEL = { "app.kubernetes.io/name": "gatehouse" };
const DISCOVERABLE = { labels: LABEL, annotations: { "gatehouse.dev/namespace": "platform" } };
const BACKENDS = ["service gatehouse-system/gatehouse-webhook:443", "service platform/guard-webhook:443"];
let cluster, client;

beforeAll(async () => {
  cluster = await startControlPlane();
  ({ client } = cluster);
  const names = [RELEASED, GUARD].flatMap(({ namespace, probeNamespace }) => [namespace, probeNamespace]);
  await install(
    client,
    names.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
  );
});
afterAll(() => cluster?.stop());

const backendsOf = async (options = {}) =>
  (await waitForAdmission({ client, ...options })).tables.map(({ backend }) => backend);

const startBoth = () =>
  Promise.all([startInstallation(client, RELEASED, { labels: LABEL }), startInstallation(client, GUARD, DISCOVERABLE)]);

test("every installation is found, and each is proved though both answer on the same path", async () => {
  await startBoth();
  await createForTest(client, kinds.ValidatingWebhookConfiguration, {
    metadata: { name: "only-the-label", labels: LABEL },
  });
  const report = await waitForAdmission({ client });
  expect(report.tables.map(({ backend }) => backend)).toEqual(BACKENDS);
  expect(report.tables.map(({ rows }) => rows[0].cells[1].reason)).toEqual([
    "gatehouse-0 answered the dry run",
    "guard-0 answered the dry run",
  ]);
});

test("a namespace or a name picks one, so that the other's fault does not count", async () => {
  const [released] = await startBoth();
  released.evidence = false;
  await expect.poll(async () => gridOf(await gateOnce({ client }))[0][0]).toBe("no-evidence");
  expect(await backendsOf({ all: true, namespace: "platform" })).toEqual([BACKENDS[1]]);
  expect(await backendsOf({ webhookConfigs: ["guard"], namespace: "platform" })).toEqual([BACKENDS[1]]);
  const { code, stdout } = await gatehouseGate(cluster, "--namespace", "platform", "-o", "json");
  expect([code, JSON.parse(stdout).tables.map(({ backend }) => backend)]).toEqual([0, [BACKENDS[1]]]);
});

test("another installation's evidence does not prove an entry that is not called", async () => {
  await startInstallation(client, RELEASED);
  await startInstallation(client, GUARD, DISCOVERABLE, { objectSelector: { matchLabels: { never: "set" } } });
  await backendsOf({ namespace: "gatehouse-system" });
  expect(gridOf(await expectDiagnosis({ client, namespace: "platform" }, "rule-sets-differ"))).toEqual([
    ["proved", "rule-sets-differ"],
  ]);
});

test("a namespace with no installation fails, and says where there is one", async () => {
  await startInstallation(client, GUARD, DISCOVERABLE);
  const report = await expectDiagnosis({ client, namespace: "default" }, "not-registered");
  expect(failuresOf(report)).toMatchObject([
    { target: "namespace default", message: expect.stringContaining("guard is in platform") },
  ]);
  await expect(waitForAdmission({ client, namespace: "" })).rejects.toThrow("is not a namespace's name");
});

test("the default name is found with no label, by an account that may not list", async () => {
  await startInstallation(client, RELEASED);
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "getter" } };
  const account = { kind: "ServiceAccount", namespace: "default", name: "getter" };
  await install(client, [
    { apiVersion: "v1", kind: account.kind, metadata: { namespace: "default", name: "getter" } },
    { ...rbac, kind: "ClusterRole", rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "create"] }] },
    { ...rbac, kind: "ClusterRoleBinding", subjects: [account], roleRef: { kind: "ClusterRole", name: "getter" } },
  ]);
  const report = await waitForAdmission({ client: (await cluster.serviceAccount("getter", "default")).client });
  expect(gridOf(report)).toEqual([["proved", "proved"]]);
  expect(report.notes).toEqual([expect.stringContaining("could not look for other installations")]);
});

test.each([true, false])("a degraded rule excuses missing evidence on its own entry (allowed: %s)", async (allowed) => {
  const script = Object.assign(await startInstallation(client, RELEASED), { allowed });
  await waitForAdmission({ client });
  Object.assign(script, { evidence: false, degraded: [{ rule: "another", reason: "it is down" }] });
  expect(gridOf(await gateOnce({ client }))).toEqual([["no-evidence", allowed ? "not-called" : "no-evidence"]]);

  script.degraded = [{ rule: "quota", reason: "it is down" }];
  const report = await gateOnce({ client });
  expect(gridOf(report)).toEqual([["reachable", "reachable"]]);
  expect(report.degraded).toMatchObject([{ replica: "gatehouse-0", rule: "quota", reason: "it is down" }]);
});

test("a degraded rule fails the gate if it enforces, or if its replica does not say", async () => {
  const script = await startInstallation(client, RELEASED);
  Object.assign(script, { degraded: [{ rule: "quota", reason: "it may not list pods" }], enforcing: [] });
  await waitForAdmission({ client });
  for (const enforcing of [["quota"], undefined]) {
    script.enforcing = enforcing;
    expect(failuresOf(await expectDiagnosis({ client }, "degraded"))).toMatchObject([
      { target: "rule quota", message: expect.stringMatching(/gatehouse-0.*it may not list pods/) },
    ]);
  }
});

test("an installation that no dry run proves fails the gate, though another is proved", async () => {
  await startBoth();
  await waitForAdmission({ client });
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "prober" } };
  const inOne = { ...rbac, metadata: { namespace: RELEASED.probeNamespace, name: "prober" } };
  const subjects = [{ kind: "ServiceAccount", namespace: "default", name: "prober" }];
  const may = (...verbs) => [{ apiGroups: ["*"], resources: ["*"], verbs }];
  await install(client, [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "default", name: "prober" } },
    { ...rbac, kind: "ClusterRole", rules: may("get", "list") },
    { ...rbac, kind: "ClusterRoleBinding", subjects, roleRef: { kind: "ClusterRole", name: "prober" } },
    { ...inOne, kind: "Role", rules: may("create") },
    { ...inOne, kind: "RoleBinding", subjects, roleRef: { kind: "Role", name: "prober" } },
  ]);
  const prober = { client: (await cluster.serviceAccount("prober", "default")).client };
  await waitForAdmission({ ...prober, namespace: RELEASED.namespace });
  expect(failuresOf(await expectDiagnosis(prober, "unproved"))).toMatchObject([
    { target: "API server", message: expect.stringMatching(/guard-webhook.*cannot create resource "configmaps"/) },
  ]);
  await waitForAdmission({ ...prober, allowUnproved: true });
});

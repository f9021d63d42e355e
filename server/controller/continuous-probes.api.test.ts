import { afterAll, beforeAll, expect, test } from "vitest";
import { contextFor, inBackground } from "../../test/duties.ts";
import { CONTROLLER, SERVER_NAME, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { DEFAULT_INSTALLATION } from "../config/installation.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { installBase } from "../dev/install/install.ts";
import { publishService } from "../dev/service/service.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { DAY } from "../support/time.ts";
import { issueAuthority, issueLeaf } from "./certificates/issue.ts";
import { continuousProbesDuty } from "./continuous-probes.ts";
import { toWebhook } from "./registration/webhooks.ts";
import { entryFor, startScriptedReplica } from "./testing/scripted-replica.ts";

let cluster;

beforeAll(async () => {
  cluster = await startControlPlane();
  await installBase(cluster.client, { gatewayCrds: false });
});
afterAll(() => cluster?.stop());

function ingressEntry() {
  const rules = [
    {
      apiGroups: ["networking.k8s.io"],
      apiVersions: ["v1"],
      resources: ["ingresses"],
      operations: ["CREATE"],
      scope: "*",
    },
  ];
  const object = {
    metadata: { namespace: "gatehouse-probe", name: "probe" },
    spec: { rules: [{ host: "a.example" }] },
  };
  const probe = { resource: resource("networking.k8s.io/v1", "Ingress"), operation: "CREATE", object };
  return { ...entryFor("ingresses", { rules }), probe };
}

/** Two replicas that serve these entries, and a watchdog on them. */
async function watch(entries) {
  const admin = cluster.client;
  const ca = await issueAuthority(Date.now(), DAY);
  const leaf = await issueLeaf(ca, SERVER_NAME, Date.now(), DAY);
  const [good, bad] = await Promise.all(["good", "bad"].map((name) => startScriptedReplica(name, leaf, entries)));
  await publishService(admin, good.port, [good, bad]);
  const webhooks = entries.map((entry) =>
    toWebhook(entry, {
      service: { namespace: SYSTEM_NAMESPACE, name: DEFAULT_INSTALLATION.webhook },
      port: good.port,
      caBundle: btoa(ca.certificate.toString()),
    }),
  );
  await admin.patch(kinds.ValidatingWebhookConfiguration, { name: "gatehouse" }, "merge", { webhooks });

  const context = contextFor((await cluster.serviceAccount(CONTROLLER)).client);
  const stop = inBackground(continuousProbesDuty(context, { healthy: 50, failing: 50 }));
  const series = async () => (await context.registry.metrics()).match(/^gatehouse_\w+\{.*/gm) ?? [];
  return { admin, good, bad, context, stop, series };
}

test("exports each path on each replica, records each change once, and forgets what has gone", async () => {
  const entry = ingressEntry();
  const { admin, good, bad, context, stop, series } = await watch([entry]);
  const rounds = async () =>
    (await context.registry.getSingleMetric("gatehouse_probe_rounds_total").get()).values[0].value;
  const events = async (about = "bad: ") =>
    (await admin.list(kinds.Event, { namespace: SYSTEM_NAMESPACE }))
      .filter(({ message }) => message.includes(about))
      .map(({ type, reason, message }) => `${type} ${reason} ${message}`)
      .toSorted((a, b) => b.localeCompare(a));
  const replica = (name, value) => `gatehouse_probe_success{path="/validate/ingresses",replica="${name}"} ${value}`;
  const dryRun = 'gatehouse_dry_run_success{path="/validate/ingresses",api_server="API server"} 1';

  await expect.poll(series).toEqual([replica("good", 1), replica("bad", 1), dryRun]);

  bad.broken = [entry.path];
  const failure = 'gatehouse_probe_failures{cause="no-evidence"} 1';
  await expect.poll(series).toEqual([replica("good", 1), replica("bad", 0), dryRun, failure]);
  await expect.poll(rounds).toBeGreaterThan((await rounds()) + 2);
  const warning = expect.stringMatching(/^Warning ProbeFailed bad: no-evidence \(ingresses.example.test\): /);
  expect(await events()).toEqual([warning]);

  await publishService(admin, good.port, [good]);
  await expect.poll(series).toEqual([replica("good", 1), dryRun]);
  await expect
    .poll(events)
    .toEqual([warning, "Normal ProbeCleared No longer seen: bad: no-evidence (ingresses.example.test)"]);

  good.degraded = [{ rule: "quota", reason: "it may not list pods" }];
  const degraded = "Warning RuleDegraded good: rule quota is degraded: it may not list pods";
  await expect.poll(() => events("good: rule")).toEqual([degraded]);
  expect(await series()).toEqual([replica("good", 1), dryRun]);
  good.degraded = [];
  await expect
    .poll(() => events("good: rule"))
    .toEqual([degraded, "Normal ProbeCleared No longer seen: good: rule quota is degraded"]);

  await stop();
  expect(await series()).toEqual([]);
});

test("shared paths that differ only in their digests make one series, which shows a failure of either", async () => {
  const entries = ["a", "b"].map((digest) => ({
    ...ingressEntry(),
    name: `${digest}.example.test`,
    path: `/shared/${digest}/validate/ingresses`,
  }));
  const { good, bad, series } = await watch(entries);
  const probes = async () => (await series()).filter((line) => line.startsWith("gatehouse_probe_success")).toSorted();
  const both = (value) =>
    ["bad", "good"].map(
      (name) => `gatehouse_probe_success{path="/shared/validate/ingresses",replica="${name}"} ${value}`,
    );
  await expect.poll(probes).toEqual(both(1));

  good.broken = [entries[0].path];
  bad.broken = [entries[1].path];
  await expect.poll(probes).toEqual(both(0));
});

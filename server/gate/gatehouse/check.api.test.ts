import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../../test/certificates.ts";
import { createForTest } from "../../../test/create.ts";
import { DISABLED_ANNOTATION } from "../../../test/names.ts";
import { startSystem } from "../../../test/system.ts";
import { startWebhook } from "../../../test/webhook-server.ts";
import { splitToken } from "../../entries/token.ts";
import { kinds } from "../../kube/kinds.ts";
import { waitForAdmission } from "../gate.ts";
import { failuresOf, rowsOf } from "../report.ts";
import { entry, expectDiagnosis, gateOnce, gridOf, rule } from "../testing/stage.ts";
import { formatReport } from "../text.ts";

const NAME = { name: "gatehouse" };
const INGRESSES = "/validate/ingresses.networking.k8s.io";
const POD_RULES = fileURLToPath(new URL("../testing/pod-rules.mjs", import.meta.url));
let system, own;

beforeAll(async () => {
  system = await startSystem({ controllers: 1, gatewayCrds: false, config: { modules: [POD_RULES] } });
  // It would mend what the tests break.
  await system.controllers.stop();
  own = { client: (await system.serviceAccount("gatehouse-gate")).client };
});
afterAll(() => system?.stop());

const rowAt = (report, path) => gridOf(report)[rowsOf(report).findIndex((row) => row.path === path)];

/** Changes the Ingress entry until the test ends, or removes it. */
async function tamper(change) {
  const { webhooks } = await system.client.get(kinds.ValidatingWebhookConfiguration, NAME);
  const write = (list) => system.client.patch(kinds.ValidatingWebhookConfiguration, NAME, "merge", { webhooks: list });
  onTestFinished(async () => {
    await write(webhooks);
    await waitForAdmission(own);
  });
  await write(
    webhooks.flatMap((one) =>
      splitToken(one.clientConfig.service.path).path === INGRESSES ? (change(one) ?? []) : one,
    ),
  );
}

test("with the shipped rights, every served path is proved on each replica and through the API server", async () => {
  const report = await waitForAdmission(own);
  expect(report).toMatchObject({ passed: true, cleanRounds: 3, problems: [], notes: [] });
  for (const path of ["/mutate/domains.gatehouse.dev", "/validate/domains.gatehouse.dev", INGRESSES]) {
    expect(rowAt(report, path)).toEqual(["proved", "proved", "proved"]);
  }
  expect(rowAt(report, "/validate/httproutes.gateway.networking.k8s.io")).toEqual(["proved", "proved", "not probed"]);
});

test("Pod rules with skipIf, one against privileged Pods, are proved on Pods and on every workload", async () => {
  // `dev` gives only this account the rights that a module's probes need.
  const report = await waitForAdmission({ client: (await system.serviceAccount("gatehouse-controller")).client });
  const shared = rowsOf(report).filter(({ path }) => path.startsWith("/shared/"));
  const results = Object.fromEntries(
    shared.map(({ path }) => [path.replace(/^\/shared\/[^/]+/, ""), rowAt(report, path)]),
  );
  const workloads = ["deployments", "replicasets", "statefulsets", "daemonsets"].map((plural) => `${plural}.apps`);
  const validated = ["pods", "replicationcontrollers", "jobs.batch", "cronjobs.batch", ...workloads];
  const proved = ["proved", "proved", "proved"];
  expect(results).toEqual({
    "/mutate/pods": proved,
    ...Object.fromEntries(validated.map((name) => [`/validate/${name}`, proved])),
    // Only a Pod that exists can be given one, and the gate stores none.
    "/validate/pods/ephemeralcontainers": ["proved", "proved", "reachable"],
    "/validate/pods/resize": ["proved", "proved", "reachable"],
  });
  const { webhooks } = await system.client.get(kinds.ValidatingWebhookConfiguration, NAME);
  const conditions = JSON.stringify(webhooks.find(({ name }) => name.startsWith("pods.shared.")).matchConditions);
  expect(conditions).toContain("!has(c.securityContext)");
});

test("not-found: an entry that a shared one has replaced is still there", async () => {
  const path = "/validate/rules/unprivileged/pods";
  await tamper((webhook) => {
    const clientConfig = { ...webhook.clientConfig, service: { ...webhook.clientConfig.service, path } };
    return [webhook, { ...webhook, name: "superseded.gatehouse.dev", clientConfig }];
  });
  expect(failuresOf(await expectDiagnosis(own, "not-found"))[0].message).toContain(`does not serve ${path}`);
});

test("a path whose CRD is absent is reported as not served, in its row and beside the verdict", async () => {
  const report = await waitForAdmission(own);
  const notServed = rowsOf(report).filter(({ cells }) => cells.at(-1).served === false);
  expect(notServed).toEqual(rowsOf(report).filter(({ path }) => /\.gateway\.networking\./.test(path)));
  const text = formatReport(report);
  expect(text).toMatch(/httproutes\S+ +proved +proved +not served\n/);
  expect(text).toContain("not served: this cluster does not serve httproutes.gateway.networking.k8s.io");
  expect(text).toMatch(new RegExp(`PASSED .* ${notServed.length} not served`));
});

test("not-registered: a path that the replicas serve and no entry calls", async () => {
  await tamper(() => undefined);
  expect(failuresOf(await expectDiagnosis(own, "not-registered"))[0].message).toContain(INGRESSES);
});

test("not-called: a write that is accepted without the entry proves nothing", async () => {
  await tamper((webhook) => ({ ...webhook, objectSelector: { matchLabels: { never: "set" } } }));
  await expect.poll(async () => rowAt(await gateOnce(own), INGRESSES)).toEqual(["proved", "proved", "not-called"]);
});

test("unknown-ca: one entry's bundle is wrong, while the others work", async () => {
  const caBundle = btoa((await newAuthority()).cert);
  await tamper((webhook) => ({ ...webhook, clientConfig: { ...webhook.clientConfig, caBundle } }));
  await expectDiagnosis(own, "unknown-ca");
  await expect.poll(async () => rowAt(await gateOnce(own), INGRESSES)).toEqual(Array(3).fill("unknown-ca"));
});

test("switched-off: the emergency switch", async () => {
  const annotate = (value) =>
    system.client.patch(kinds.MutatingWebhookConfiguration, NAME, "merge", {
      metadata: { annotations: { [DISABLED_ANNOTATION]: value } },
    });
  onTestFinished(() => annotate(null));
  await annotate("true");
  await expectDiagnosis(own, "switched-off");
});

test("another validator's denial hides no evidence, and a mutator's is named", async () => {
  const ca = await newAuthority();
  const { port, calls } = await startWebhook(await newLeaf(ca, "127.0.0.1"), () => ({ allowed: false }));
  const rules = [rule("ingresses", { group: "networking.k8s.io" })];
  const bouncer = {
    metadata: { name: "bouncer" },
    webhooks: [entry({ url: `https://127.0.0.1:${port}/`, caBundle: btoa(ca.cert) }, { rules })],
  };

  await createForTest(system.client, kinds.ValidatingWebhookConfiguration, bouncer);
  expect(rowAt(await waitForAdmission(own), INGRESSES)).toEqual(["proved", "proved", "proved"]);
  expect(calls).not.toEqual([]);

  await createForTest(system.client, kinds.MutatingWebhookConfiguration, bouncer);
  const refusal = { cause: "probe-refused", message: expect.stringContaining("policy.example.test") };
  await expect.poll(async () => failuresOf(await gateOnce(own))).toMatchObject([refusal]);
});

test("timed-out: one frozen replica fails the gate, which passes once it thaws", async () => {
  const { pid } = system.replicas.members[1];
  process.kill(pid, "SIGSTOP");
  const report = await gateOnce(own).finally(() => process.kill(pid, "SIGCONT"));
  expect(report.passed).toBe(false);
  expect(failuresOf(report)).toContainEqual(expect.objectContaining({ target: "webhook-2", cause: "timed-out" }));
  await waitForAdmission(own);
});

test("an abort ends the wait with the signal's reason", async () => {
  const controller = new AbortController();
  const onProgress = () => controller.abort(new Error("enough"));
  await expect(waitForAdmission({ ...own, signal: controller.signal, onProgress })).rejects.toThrow("enough");
});

test("rule-sets-differ: a third replica has another Config", async () => {
  await writeFile(join(system.dir, "state", "config.yaml"), "domains: { unclaimed: Deny }");
  await system.replicas.add(1);
  const differ = {
    cause: "rule-sets-differ",
    message: expect.stringMatching(/on webhook-1, webhook-2; \S+ on webhook-3/),
  };
  await expect.poll(() => gateOnce(own)).toMatchObject({ passed: false, problems: [differ] });
});

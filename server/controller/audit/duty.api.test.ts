import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Registry } from "prom-client";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../../test/config.ts";
import { route } from "../../../test/hostnames/objects.ts";
import { CONTROLLER, LEAF_SECRET, SERVER_NAME, SYSTEM_NAMESPACE } from "../../../test/names.ts";
import { startSystem } from "../../../test/system.ts";
import { AUDIT_PATH, auditToken, MOST_OBJECTS } from "../../audit/protocol.ts";
import { DEFAULT_INSTALLATION, installationOf } from "../../config/installation.ts";
import { install } from "../../dev/install/install.ts";
import { RULE_EXCEPTIONS } from "../../engine/exception.ts";
import { DOMAINS, HTTP_ROUTES } from "../../features/hostnames/model/resources.ts";
import { kinds } from "../../kube/kinds.ts";
import { resource } from "../../kube/object.ts";
import { exchange } from "../../probe/connection.ts";
import { silentLogger } from "../../support/log.ts";
import { auditDuty } from "./duty.ts";
import { publishReports } from "./policy-reports.ts";
import { Results } from "./results.ts";
import { sweep } from "./sweep.ts";

const CONFIG_MAPS = resource("v1", "ConfigMap");
const REPORTS = resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");
const PRODUCTION = { env: "production" };
const ADMISSION = "admissionregistration.k8s.io/v1";
const POLICIES = resource(ADMISSION, "ValidatingAdmissionPolicy", { clusterScoped: true });
const BINDINGS = resource(ADMISSION, "ValidatingAdmissionPolicyBinding", { clusterScoped: true });
const REPORT_CRD = new URL("../../../overlays/components/report-crds/policyreports.yaml", import.meta.url);

const registry = new Registry();
const term = new AbortController();
let system, client, running, unlistable;

beforeAll(async () => {
  const modules = [fileURLToPath(new URL("testing/rules.ts", import.meta.url))];
  const overrides = [
    { rules: ["no-latest"], where: { namespaceLabels: { matchLabels: PRODUCTION } }, mode: "enforce" },
  ];
  // The system's own leader keeps the default schedule and writes the same things. The one under test is faster.
  system = await startSystem({ replicas: 1, controllers: 1, config: { modules, overrides } });
  ({ client } = system);
  for (const name of ["team-a", "team-b"]) await client.create(kinds.Namespace, { metadata: { name } });
  const account = (await system.serviceAccount(CONTROLLER)).client;
  // A continue token that it cannot read makes the API server itself fail the list.
  const send = (call) => account.send(call.path.endsWith(unlistable) ? { ...call, query: { continue: "?" } } : call);
  const context = {
    client: Object.assign(Object.create(account), { send }),
    config: parseConfig({ audit: { interval: "300ms" } }),
    installation: DEFAULT_INSTALLATION,
    log: silentLogger(),
    registry,
    identity: "test",
  };
  running = auditDuty(context)(term.signal);
});
afterAll(async () => {
  term.abort();
  await running;
  await system?.stop();
});

const samples = async (name) => (await registry.getSingleMetric(`gatehouse_audit_${name}`).get()).values;
const violations = async () =>
  Object.fromEntries(
    (await samples("violations")).map(({ labels, value }) => [`${labels.rule} ${labels.mode}`, value]),
  );
const reportIn = (namespace) => client.get(REPORTS, { namespace, name: "gatehouse" });
const eventsIn = (namespace) => client.list(kinds.Event, { namespace, fieldSelector: "reason=RuleViolation" });

async function twoMoreAudits() {
  for (let audit = 0; audit < 2; audit++) {
    const last = async () => (await samples("last_success_timestamp_seconds"))[0].value;
    const before = await last();
    await expect.poll(last).toBeGreaterThan(before);
  }
}

const configMap = (name, data, namespace = "team-a") =>
  client.create(CONFIG_MAPS, { metadata: { namespace, name }, data });

test("a route whose name was unshared shows in the metrics, in one Event, and in a report once that kind exists", async () => {
  const domain = { namespace: "team-a", name: "shop.example.com" };
  const share = (sharedWith) => client.patch(DOMAINS, domain, "merge", { spec: { sharedWith } });
  await client.create(DOMAINS, { metadata: domain, spec: { sharedWith: ["team-b"] } });
  await expect.poll(async () => (await client.get(DOMAINS, domain)).status?.conditions[0].status).toBe("True");
  const metadata = { namespace: "team-b", name: "web" };
  const stored = await client.create(HTTP_ROUTES, { ...route(["shop.example.com"]), metadata });
  await twoMoreAudits();
  expect(await violations()).toEqual({});

  await share([]);
  await expect.poll(violations).toEqual({ "hostname-ownership enforce": 1 });
  await install(client, [parse(await readFile(REPORT_CRD, "utf8"))]);
  await twoMoreAudits();
  const message = expect.stringMatching(/^spec.hostnames\[0\]: This hostname is taken/);
  const about = { kind: "HTTPRoute", name: "web", uid: stored.metadata.uid };
  expect(await eventsIn("team-b")).toMatchObject([{ type: "Warning", message, involvedObject: about }]);
  const reports = await client.list(REPORTS);
  expect(reports).toMatchObject([
    { metadata: { namespace: "team-a" }, summary: { pass: 2, fail: 0 } },
    {
      metadata: { namespace: "team-b", name: "gatehouse" },
      summary: { fail: 1, warn: 0, error: 0 },
    },
  ]);
  const [first] = reports[1].results;
  expect(first).toMatchObject({ policy: "hostname-ownership", rule: "taken", message, resources: [about] });

  await share(["team-b"]);
  await expect.poll(violations).toEqual({});
  expect((await reportIn("team-b")).summary.fail).toBe(0);
});

test("a module's rule is audited through the replicas, past the first page, under its own conditions", async () => {
  for (let batch = 0; batch < 26; batch++) {
    await Promise.all(Array.from({ length: 20 }, (_, index) => configMap(`a-${batch}-${index}`, {})));
  }
  await configMap("z-flagged", { password: "hunter2" });
  await configMap("z-throws", { password: "" });
  await configMap("z-exempt", { password: "hunter2" }, "kube-system");
  await twoMoreAudits();

  expect(await violations()).toEqual({ "no-passwords audit": 1 });
  expect(await samples("undecided")).toEqual([{ labels: { rule: "no-passwords" }, value: 1 }]);
  expect((await samples("objects"))[0].value).toBeGreaterThan(520);
  const published = [await reportIn("team-a"), await eventsIn("team-a")];
  expect(published).toMatchObject([{ summary: { fail: 0, warn: 1, error: 1 } }, [{ reason: "RuleViolation" }]]);
  expect(JSON.stringify(published)).not.toContain("hunter2");
});

test("a refused Event or report costs no other namespace its own", async () => {
  const rule = { apiGroups: ["*"], apiVersions: ["*"], resources: ["events", "policyreports"], operations: ["*"] };
  const metadata = { name: "no-reports" };
  const validations = [{ expression: "request.namespace != 'team-a'" }];
  await client.create(POLICIES, { metadata, spec: { matchConstraints: { resourceRules: [rule] }, validations } });
  await client.create(BINDINGS, { metadata, spec: { policyName: metadata.name, validationActions: ["Deny"] } });
  onTestFinished(() => client.delete(BINDINGS, metadata));
  const probe = { metadata: { namespace: "team-a", name: "probe" } };
  const tryReport = () => client.create(REPORTS, probe, { query: { dryRun: "All" } }).catch(({ status }) => status);
  await expect.poll(tryReport).toBe(422);

  await configMap("refused", { password: "hunter2" });
  await configMap("reported", { password: "hunter2" }, "team-b");
  await twoMoreAudits();
  expect(await reportIn("team-b")).toMatchObject({ summary: { warn: 1 } });
  expect((await eventsIn("team-b")).map(({ involvedObject }) => involvedObject.name)).toContain("reported");
  expect(await samples("failed_writes")).toEqual([
    { labels: { kind: "PolicyReport" }, value: 1 },
    { labels: { kind: "Event" }, value: 1 },
  ]);
});

test("a kind that cannot be listed does not end the audit, and the reports say that they lack it", async () => {
  const failed = async () => (await samples("failed_kinds"))[0].value;
  const incomplete = async () => (await reportIn("team-b")).metadata.annotations?.["gatehouse.dev/incomplete"];
  unlistable = "/gatehouse.dev/v1alpha1/domains";
  await expect.poll(failed).toBe(1);
  const lastSuccess = await samples("last_success_timestamp_seconds").then(structuredClone);
  await configMap("meanwhile", { password: "hunter2" }, "team-b");
  await expect.poll(violations).toEqual({ "no-passwords audit": 4 });
  expect(await reportIn("team-b")).toMatchObject({ summary: { warn: 2 } });
  await expect.poll(incomplete).toBe("domains.gatehouse.dev");
  expect(await samples("last_success_timestamp_seconds")).toEqual(lastSuccess);

  unlistable = undefined;
  await expect.poll(failed).toBe(0);
  expect(await incomplete()).toBeUndefined();
});

test("a batch that no replica can judge costs only its own objects", async () => {
  const ask = async ({ objects = [] }) => {
    if (objects.some(({ metadata }) => metadata.name === "a-0-0")) throw new Error("it ends every replica");
    return { kinds: [CONFIG_MAPS], judgements: objects.map(() => ({ findings: [], failures: [] })) };
  };
  const { objects, failed } = await sweep(client, ask, term.signal);
  expect(objects).toBe((await client.list(CONFIG_MAPS)).length - MOST_OBJECTS);
  expect([...failed]).toEqual([["configmaps", "it ends every replica"]]);
});

test("another installation's audit leaves these reports alone, and this one leaves its reports", async () => {
  const other = { client, installation: installationOf({ name: "guard", namespace: "platform" }) };
  const results = new Results();
  results.add({ metadata: { namespace: "default", name: "a" } }, [{ rule: "theirs", outcome: "fail", message: "" }]);
  const uids = async () => (await client.list(REPORTS)).map(({ metadata }) => metadata.uid);
  const ours = await uids();

  await publishReports(other, { results, forbidden: [], failed: new Map() }, (_, write) => write());
  await twoMoreAudits();
  const theirs = await client.get(REPORTS, { namespace: "default", name: "guard" });
  expect(await uids()).toEqual([theirs.metadata.uid, ...ours]);
  expect(ours).toHaveLength(2);
});

test("a kind that the controller may not list is counted, and the others are still audited", async () => {
  await system.kubectl(["delete", "clusterrolebinding", "gatehouse-dev:audit::configmaps:list"]);
  await expect.poll(async () => (await samples("forbidden_kinds"))[0].value).toBe(1);
  await twoMoreAudits();
  expect((await samples("objects"))[0].value).toBe(2);
  expect((await reportIn("team-b"))?.metadata.annotations).toEqual({ "gatehouse.dev/incomplete": "configmaps" });
});

test("a template's fault is reported once, in the mode of its override, until an exception excuses it", async () => {
  const [namespace, labels] = ["team-c", { app: "web" }];
  await client.create(kinds.Namespace, { metadata: { name: namespace } });
  const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: "latest" }] } };
  const spec = { selector: { matchLabels: labels }, template };
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => {
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    return { namespace, generateName: `${name}-`, ownerReferences };
  };
  const deployment = await client.create(kinds.Deployment, { metadata: { namespace, name: "web" }, spec });
  const replicaSet = await client.create(kinds.ReplicaSet, { metadata: ownedBy(deployment), spec });
  await client.create(kinds.Pod, { metadata: ownedBy(replicaSet), spec: template.spec });
  await twoMoreAudits();
  expect(await violations()).toEqual({ "no-latest audit": 1 });

  await client.patch(kinds.Namespace, { name: namespace }, "merge", { metadata: { labels: PRODUCTION } });
  await expect.poll(violations).toEqual({ "no-latest enforce": 1 });

  const exception = { rules: ["no-latest"], where: { namespaces: [namespace] }, reason: "Being rebuilt" };
  await client.create(RULE_EXCEPTIONS, { metadata: { name: "rebuild" }, spec: exception });
  await expect.poll(violations).toEqual({});
  await twoMoreAudits();
  expect(await samples("excused")).toEqual([{ labels: { rule: "no-latest", exception: "rebuild" }, value: 1 }]);
  expect(await reportIn(namespace)).toMatchObject({
    summary: { fail: 0, skip: 1 },
    results: [{ result: "skip", properties: { exception: "rebuild" }, resources: [{ kind: "Deployment" }] }],
  });
});

test("Events and reports leave out what a rule repeats of a Secret, in a value, a message or an error", async () => {
  const modules = ["testing/rules.ts", "../../offline/testing/secret-rules.ts"].map((path) =>
    fileURLToPath(new URL(path, import.meta.url)),
  );
  const stringData = { password: "hunter2", json: "swordfish" };
  await client.create(kinds.Secret, { metadata: { namespace: "default", name: "db" }, stringData });
  await writeFile(join(system.dir, "state", "config.yaml"), JSON.stringify({ modules }));
  await system.rollOut();

  await expect.poll(() => eventsIn("default")).toMatchObject([{ message: expect.stringContaining("is weak") }]);
  const published = [await reportIn("default"), await eventsIn("default")];
  expect(published[0].summary).toMatchObject({ fail: 1, error: 1 });
  expect(JSON.stringify(published)).not.toMatch(/hunter2|aHVudGVyMg|swordfish/);
});

test("a replica judges only for the holder of the leaf's key, and only one bounded call at a time", async () => {
  term.abort();
  await running;
  const { data } = await client.get(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET });
  const [{ port }] = system.replicas.members;
  const target = { host: "127.0.0.1", port, serverName: SERVER_NAME, ca: atob(data["ca.crt"]) };
  const token = auditToken(atob(data["tls.key"]));
  const ask = (body) => exchange(target, AUDIT_PATH, body);

  await expect(ask({})).rejects.toThrow("401");
  await expect(ask({ token: auditToken(atob(data["tls.crt"])) })).rejects.toThrow("401");
  await expect(ask({ token, kind: CONFIG_MAPS, objects: Array(51).fill({}) })).rejects.toThrow("400");

  const slow = { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "team-a" }, data: { password: "hang" } };
  const both = await Promise.allSettled([1, 2].map(() => ask({ token, kind: CONFIG_MAPS, objects: [slow] })));
  expect(both.map(({ reason }) => reason?.message)).toContainEqual(expect.stringContaining("another audit call"));
});

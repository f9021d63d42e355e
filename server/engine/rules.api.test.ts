// A team's rules, overrides and exceptions, as a real API server enforces them.
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startSystem } from "../../test/system.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { resourceName } from "../kube/object.ts";
import { specAround, TEMPLATE_PATHS } from "../rules/workloads.ts";
import { RULE_EXCEPTIONS } from "./exception.ts";

let system;
beforeAll(async () => {
  const config = {
    domains: { enabled: false },
    modules: [fileURLToPath(new URL("testing/rules.ts", import.meta.url))],
    overrides: [
      { rules: ["*"], where: { namespaces: ["free-*"] }, mode: "off" },
      { rules: ["maps"], where: { namespaces: ["lenient"] }, mode: "warn" },
      { rules: ["kept"], where: { namespaces: ["lenient"] }, mode: "warn" },
      { rules: ["maps"], where: { namespaceLabels: { matchLabels: { env: "dev" } } }, mode: "warn" },
    ],
  };
  system = await startSystem({ config, replicas: 1, controllers: 1 });
  for (const name of ["shop", "free-1", "lenient"]) await addNamespace(name);
});
afterAll(() => system?.stop());

async function addNamespace(name, labels = {}) {
  await system.client.create(kinds.Namespace, { metadata: { name, labels } });
  await system.client.create(kinds.ServiceAccount, { metadata: { namespace: name, name: "default" } });
}

const podSpec = (container = {}) => ({ containers: [{ name: "app", image: "app", ...container }] });
const PRIVILEGED = { securityContext: { privileged: true } };

async function send(method, kind, ref, body, extra = {}) {
  const {
    status,
    warnings,
    body: reply,
  } = await system.client.send({ method, path: pathOf(kind, ref), body, ...extra });
  return { status, warnings, message: reply?.message, object: reply };
}

function create(kind, namespace, object, dryRun = "All") {
  const body = { ...object, metadata: { generateName: "test-", ...object.metadata } };
  return send("POST", kind, { namespace }, body, { query: { dryRun } });
}

async function calls() {
  const metrics = await system.client.call({ path: "/metrics" });
  const series = metrics.matchAll(/^apiserver_admission_webhook_request_total\{.*gatehouse\.dev.*\} (\d+)$/gm);
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}

test("the gate proves a rule against privileged Pods on every kind that a dry run can create", () => {
  const rows = system.report.tables.flatMap((table) => table.rows);
  for (const kind of Object.keys(TEMPLATE_PATHS)) {
    const { cells } = rows.find(({ path }) => path.endsWith(`/validate/${resourceName(kinds[kind])}`));
    expect(cells.map(({ via, result }) => `${via} ${result}`).toSorted()).toEqual([
      "api-server proved",
      "direct proved",
    ]);
  }
});

test("twenty rules on Pods make one call, and a refusal names them all", async () => {
  // The controller's own probes count too, and one may fall between the two readings.
  const callsForAPod = async () => {
    const before = await calls();
    expect(await create(kinds.Pod, "shop", { spec: podSpec() })).toMatchObject({ status: 201 });
    return (await calls()) - before;
  };
  await expect.poll(callsForAPod).toBe(1);
  const { status, message } = await create(kinds.Pod, "shop", {
    metadata: { labels: { bad: "yes" } },
    spec: podSpec(),
  });
  expect(status).toBe(403);
  expect(message).toContain("20 problems:");
  for (let index = 1; index <= 20; index++) expect(message).toContain(`[rule-${index}/no]`);
});

test("a refusal lists the violations of the other failure policy's entry too", async () => {
  const { message } = await create(kinds.ConfigMap, "shop", { data: { bad: "yes", worse: "yes" } });
  expect(message).toContain("[maps/no]");
  expect(message).toContain("[maps-open/no]");
});

test.each(Object.entries(TEMPLATE_PATHS))("one Pod rule refuses a %s, with its field path", async (kind, path) => {
  const withContainer = (container) => {
    const spec = podSpec(container);
    return create(kinds[kind], "shop", { spec: kind === "Pod" ? spec : specAround({ spec }, kind) });
  };
  expect(await withContainer({})).toMatchObject({ status: 201 });
  const field = [...path, "spec.containers[0].securityContext.privileged"].join(".");
  expect(await withContainer(PRIVILEGED)).toMatchObject({
    status: 403,
    message: expect.stringContaining(`: ${field}: `),
  });
});

test("and kubectl debug", async () => {
  await system.client.create(kinds.Pod, { metadata: { namespace: "shop", name: "debugged" }, spec: podSpec() });
  const debug = (profile) => system.kubectl(["debug", "-n", "shop", "debugged", "--image=app", `--profile=${profile}`]);
  expect((await debug("sysadmin")).stderr).toContain(
    "spec.ephemeralContainers[0].securityContext.privileged: Not allowed",
  );
  expect(await debug("baseline")).toMatchObject({ code: 0 });
});

test("an override by a label applies to a namespace created a moment ago", async () => {
  for (let index = 0; index < 10; index++) {
    const [name, env] = [`new-${index}`, index % 2 ? "dev" : "prod"];
    await system.client.create(kinds.Namespace, { metadata: { name, labels: { env } } });
    const expected =
      env === "dev" ? { status: 201, warnings: [expect.stringContaining("[maps/no]")] } : { status: 403 };
    expect(await create(kinds.ConfigMap, name, { data: { bad: "yes" } })).toMatchObject(expected);
  }
});

test("an exception excuses only what it names, says so, and ends at its expiry", async () => {
  const agent = (name, namespace = "shop") =>
    create(kinds.Pod, namespace, { metadata: { generateName: name }, spec: podSpec(PRIVILEGED) });
  const spec = {
    rules: ["unprivileged/privileged"],
    where: { namespaces: ["shop"], names: ["agent-*"] },
    reason: "Test",
  };
  const metadata = { name: "agent" };
  expect(await send("POST", RULE_EXCEPTIONS, {}, typed({ metadata, spec }))).toMatchObject({
    status: 201,
    warnings: [],
  });
  await expect
    .poll(() => agent("agent-"))
    .toMatchObject({ status: 201, warnings: [expect.stringContaining('"agent"')] });
  expect(await agent("other-")).toMatchObject({ status: 403 });
  expect(await agent("agent-", "lenient")).toMatchObject({ status: 403 });

  const expires = new Date(Date.now() + 1000);
  await system.client.apply(RULE_EXCEPTIONS, { metadata, spec: { ...spec, expires } }, "test");
  await expect.poll(() => agent("agent-")).toMatchObject({ status: 403 });
  expect(Date.now()).toBeGreaterThanOrEqual(expires.getTime());
  expect((await system.kubectl(["get", "ruleexceptions"])).stdout).toMatch(
    /RULES +EXPIRES +REASON.*\nagent .*unprivileged.*Z +Test/,
  );
});

const typed = (object) => ({ apiVersion: "gatehouse.dev/v1alpha1", kind: "RuleException", ...object });

test("applying an exception warns of an unknown rule, and of a scope that a tenant can enter", async () => {
  const spec = { rules: ["unprivilegd"], where: { names: ["a"] }, reason: "Test" };
  const { status, warnings } = await create(RULE_EXCEPTIONS, undefined, typed({ spec }));
  expect(status).toBe(201);
  expect(warnings).toEqual([
    expect.stringContaining('Did you mean "unprivileged"?'),
    expect.stringContaining("Any tenant"),
  ]);
});

test.each([
  ["Pod", podSpec()],
  ["Job", { template: { spec: { ...podSpec(), restartPolicy: "Never" } } }],
])("a mutator that adds a container leaves an older %s editable, and deletable", async (kind, spec) => {
  const ref = { namespace: "shop", name: "older" };
  await system.client.create(kinds[kind], { metadata: { ...ref, finalizers: ["example.com/hold"] }, spec });
  const patch = (metadata) => system.client.patch(kinds[kind], ref, "merge", { metadata });
  const labelled = await patch({ labels: { sidecar: "yes" } });
  expect(labelled.metadata.labels.seen).toBe("yes");
  expect(JSON.stringify(labelled.spec)).not.toContain('"image":"sidecar"');

  await system.client.delete(kinds[kind], ref);
  await patch({ finalizers: null });
  expect(await system.client.get(kinds[kind], ref)).toBeUndefined();
  const { object } = await create(kinds[kind], "shop", { metadata: { labels: { sidecar: "yes" } }, spec });
  expect(JSON.stringify(object.spec)).toContain('"image":"sidecar"');
});

test("with every replica frozen, writes pass where names leave no enforcing rule, and fail elsewhere", async () => {
  const [{ pid }] = system.replicas.members;
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => process.kill(pid, "SIGCONT"));
  const bad = { data: { bad: "yes" } };
  const replies = await Promise.all([
    create(kinds.Pod, "free-1", { metadata: { labels: { bad: "yes" } }, spec: podSpec(PRIVILEGED) }),
    create(kinds.ConfigMap, "free-1", bad),
    create(kinds.ConfigMap, "lenient", bad),
    create(kinds.ConfigMap, "shop", bad),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([201, 201, 201, 500]);
});

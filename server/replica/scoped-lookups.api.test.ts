import { afterAll, beforeAll, expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { dryRunOn, verdictOf } from "../../test/load/writers.ts";
import { WEBHOOK } from "../../test/names.ts";
import { applyPolicy, matching, readyOf, untilPoliciesAreChecked, validating } from "../../test/policies/cluster.ts";
import { startSystem } from "../../test/system.ts";
import { auditCluster } from "../audit/cluster.ts";
import { rbacFor } from "../bundle/rbac.ts";
import { DEFAULT_INSTALLATION } from "../config/installation.ts";
import { install } from "../dev/install/install.ts";
import { VALIDATING_POLICIES } from "../features/policies/kinds.ts";
import { kinds } from "../kube/kinds.ts";
import { readSource, sourcesIn } from "../manifests/stream.ts";

const modules = [new URL("../../test/modules/known-teams.ts", import.meta.url).pathname];

let system, client;

const store = (namespace, name, data = {}, labels = {}) =>
  client.apply(kinds.ConfigMap, { metadata: { namespace, name, labels }, data }, "test");
const send = (labels, kind = kinds.ServiceAccount) =>
  dryRunOn(client, kind, { metadata: { namespace: "default", name: "one", labels } });
const verdict = async (...write) => verdictOf(await send(...write));

beforeAll(async () => {
  const config = { modules, domains: { enabled: false }, policies: { enabled: true } };
  system = await startSystem({ config, replicas: 1, controllers: 1, gatewayCrds: false });
  ({ client } = system);
  await Promise.all([
    store("platform", "teams", { shop: "yes" }),
    store("platform", "other"),
    store("default", "teams"),
  ]);
}, 300_000);
afterAll(() => system?.stop());

test("a module reads by name and by selector, and its caches follow changes", async () => {
  expect([await verdict({ team: "shop" }), await verdict({ team: "blog" })]).toEqual(["admitted", "refused"]);
  await store("platform", "teams", { blog: "yes" });
  await expect.poll(() => verdict({ team: "shop" })).toBe("refused");

  await store("guests", "visitor", {}, { shared: "true" });
  await expect.poll(() => verdict({ team: "visitor" })).toBe("admitted");
  await store("guests", "visitor");
  await expect.poll(() => verdict({ team: "visitor" })).toBe("refused");
});

test("a read outside the scope is an error that says what the scope is", async () => {
  expect((await send({ team: "blog", peek: "default" })).body.message).toContain(
    "it reads the ConfigMap default/teams, but its lookups have only configmaps named teams in the namespace platform",
  );
});

test("a policy that names an object needs the right to that alone, and is told which", async () => {
  await store("default", "switch", { on: "true" });
  const expression = 'resource.Get("v1", "configmaps", "default", "switch").data.on == "true"';
  const policy = validating("switched", expression, { matchConstraints: matching(["secrets"]) });
  const ready = async () => readyOf(await client.get(VALIDATING_POLICIES, policy.metadata));
  await untilPoliciesAreChecked(client);
  await applyPolicy(client, policy);
  await expect.poll(ready).toMatchObject({ reason: "MissingRight" });

  const [source] = sourcesIn(Buffer.from(/\{.*\}/.exec((await ready()).message)[0]));
  const right = readSource(source).value;
  expect(right).toMatchObject({ namespace: "default", resourceNames: ["switch"] });
  await install(client, rbacFor({ lookups: [right], audits: [], probes: [], clusterProbes: [] }, DEFAULT_INSTALLATION));
  await expect.poll(ready).toMatchObject({ status: "True" });
  expect(await verdict({}, kinds.Secret)).toBe("admitted");
  await store("default", "switch", { on: "false" });
  await expect.poll(() => verdict({}, kinds.Secret)).toBe("refused");

  // Only a cache would hold a watch open.
  const { body } = await client.send({ path: "/metrics" });
  expect(body).toMatch(/^apiserver_longrunning_requests\{.*resource="configmaps",scope="resource".*"WATCH".*\} [2-9]/m);
});

test("the replicas' role can read no other namespace's ConfigMap, and no other in the same", async () => {
  const replica = (await system.serviceAccount(WEBHOOK)).client;
  const status = async (path) => (await replica.send({ path: `/api/v1/${path}` })).status;
  expect(await status("namespaces/platform/configmaps/teams")).toBe(200);
  for (const path of [
    "namespaces/default/configmaps/teams",
    "namespaces/platform/configmaps/other",
    "namespaces/platform/configmaps",
    "configmaps",
  ]) {
    expect(await status(path), path).toBe(403);
  }
});

test("an audit lists no more than the scope", async () => {
  const paths: string[] = [];
  const send = (call) => (paths.push(call.path), client.send(call));
  const ruleSet = await loadRuleSet(parseConfig({ modules, domains: { enabled: false } }));
  await auditCluster(Object.assign(Object.create(client), { send }), ruleSet).finally(() => ruleSet.workers?.close());
  expect(paths.filter((path) => path.endsWith("configmaps")).toSorted()).toEqual([
    "/api/v1/namespaces/guests/configmaps",
    "/api/v1/namespaces/platform/configmaps",
  ]);
});

// With replicas, and with the rights that an installation has.
import { readFileSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import pMap from "p-map";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { CONTROLLER, SYSTEM_NAMESPACE } from "../../../test/names.ts";
import { matching, readyOf, untilPoliciesAreChecked, validating } from "../../../test/policies/cluster.ts";
import { classic, createNamespaces, forNamespaces, kindOfPolicy, onKind } from "../../../test/policies/generation.ts";
import { grantRights } from "../../../test/rbac.ts";
import { startSystem } from "../../../test/system.ts";
import { pathOf } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { findManifests } from "../../manifests/find.ts";
import { isPolicy } from "../policies/kinds.ts";

const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY)
  process.stderr.write("SKIPPED: Kyverno's public policies. Set KYVERNO_POLICIES: see docs/development.md.\n");

const { ConfigMap, Namespace, Pod, Secret } = kinds;
const DRY_RUN = { query: { dryRun: "All" } };

let system, client, author;

beforeAll(async () => {
  const config = { domains: { enabled: false }, policies: { enabled: true } };
  system = await startSystem({ config, controllers: 1, gatewayCrds: false });
  ({ client } = system);
  await createNamespaces(client, ["team", "other"]);
  await client.create(kinds.ServiceAccount, { metadata: { namespace: SYSTEM_NAMESPACE, name: "author" } });
  author = (await system.serviceAccount("author")).client;
  await grantRights(client, "author", [
    { apiGroups: ["kyverno.io", "policies.kyverno.io"], resources: ["*"], verbs: ["create"] },
    { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "create"] },
  ]);
  const ownRights = [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["*"] },
    { apiGroups: ["rbac.authorization.k8s.io"], resources: ["rolebindings"], verbs: ["*"] },
  ];
  await grantRights(client, "author", ownRights, "team");
  await untilPoliciesAreChecked(client);
}, 300_000);

afterAll(() => system?.stop());

const ready = (policy) => expect.poll(async () => readyOf(await client.get(kindOfPolicy(policy), policy.metadata)));

async function apply(policy) {
  onTestFinished(() => client.delete(kindOfPolicy(policy), policy.metadata));
  await client.create(kindOfPolicy(policy), policy);
}

async function enforce(policy) {
  await apply(policy);
  await ready(policy).toMatchObject({ status: "True" });
}

test("Ready names the right that is missing, and the triggers of the meantime count once it is added", async () => {
  const policy = classic("limits", [
    forNamespaces("limited-", { kind: "LimitRange", name: "limits", data: { spec: { limits: [] } } }),
  ]);
  await apply(policy);
  await ready(policy).toMatchObject({
    status: "False",
    reason: "MissingRight",
    message: `Add to a role of the service account ${SYSTEM_NAMESPACE}/${CONTROLLER}: {apiGroups: [""], resources: [limitranges], verbs: [create]}`,
  });
  await createNamespaces(client, ["limited-1"]);
  await grantRights(client, CONTROLLER, [{ apiGroups: [""], resources: ["limitranges"], verbs: ["create"] }]);
  await ready(policy).toMatchObject({ status: "True" });
  await expect.poll(() => client.get(kinds.LimitRange, { namespace: "limited-1", name: "limits" })).toBeDefined();
});

test("a policy may generate, change and delete only what its author may", async () => {
  const refusalOf = (policy) => author.create(kindOfPolicy(policy), policy, DRY_RUN).then(() => "accepted", String);
  const match = onKind("ConfigMap");
  const tenants = (rule) => refusalOf(classic("mine", [{ match, ...rule }], { namespace: "team" }));
  const generate = (more) => ({ generate: { apiVersion: "v1", kind: "ConfigMap", name: "made", ...more } });
  const mutate = (target) => ({
    mutate: { targets: [{ apiVersion: "v1", ...target }], patchStrategicMerge: { data: {} } },
  });
  const cleanup = (kind, name, namespace?) => ({
    apiVersion: "kyverno.io/v2",
    kind,
    metadata: { name: "mine", namespace },
    spec: { schedule: "@daily", match: onKind(name) },
  });

  expect(await tenants(generate({ synchronize: true }))).toBe("accepted");
  expect(await refusalOf(cleanup("CleanupPolicy", "ConfigMap", "team"))).toBe("accepted");
  expect(await tenants(generate({ kind: "Service" }))).toContain("You may not create services in team");
  expect(await tenants(generate({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding" }))).toContain(
    "You may not bind",
  );
  expect(await tenants(generate({ apiVersion: "kyverno.io/v2", kind: "CleanupPolicy" }))).toContain("You may not *");
  expect(await tenants(mutate({ kind: "Service" }))).toContain("You may not update services in team");
  expect(await refusalOf(cleanup("CleanupPolicy", "Pod", "team"))).toContain("You may not delete pods in team");
  expect(await refusalOf(cleanup("ClusterCleanupPolicy", "ConfigMap"))).toContain(
    "You may not delete configmaps in every namespace",
  );
  expect(await refusalOf(cleanup("ClusterCleanupPolicy", "NotYetServed"))).toContain("You may not delete *");
  const cloning = classic("mine", [
    forNamespaces("", { kind: "Secret", name: "ca", namespace: "team", clone: { namespace: "other", name: "ca" } }),
  ]);
  expect(await refusalOf(cloning)).toContain("You may not get secrets in other");

  expect(await tenants(generate({ namespace: "other" }))).toContain("cannot write configmaps outside its namespace");
  expect(await tenants(generate({ kind: "Namespace" }))).toContain("cannot write namespaces outside its namespace");
  expect(await tenants(generate({ clone: { namespace: "other", name: "theirs" } }))).toContain(
    "cannot read outside its namespace",
  );
  expect(await tenants(mutate({ kind: "ConfigMap", namespace: "other" }))).toContain("outside its namespace");
});

describe("a rule that needs the request", () => {
  const note = (name, data, more = {}) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    namespace: "other",
    name,
    data: { data },
    ...more,
  });
  const notes = async (prefix) =>
    (await client.list(ConfigMap, { namespace: "other" }))
      .filter(({ metadata }) => metadata.name.startsWith(prefix))
      .map(({ data }) => data.note);

  beforeAll(() =>
    grantRights(client, CONTROLLER, [
      { apiGroups: [""], resources: ["configmaps"], verbs: ["*"] },
      { apiGroups: [""], resources: ["secrets", "pods"], verbs: ["get"] },
    ]),
  );

  test("gets its user, and still has it under the next leader", async () => {
    const generate = note("owner-{{request.name}}", { note: "{{request.userInfo.username}}" }, { synchronize: true });
    await enforce(
      classic("owners", [{ match: onKind("Namespace", { names: ["owned-*"] }), generate }], { background: false }),
    );
    await author.create(Namespace, { metadata: { name: "owned-dry" } }, DRY_RUN);
    await author.create(Namespace, { metadata: { name: "owned-1" } });
    const owner = `system:serviceaccount:${SYSTEM_NAMESPACE}:author`;
    await expect.poll(() => notes("owner-")).toEqual([owner]);

    await system.controllers.roll();
    await client.delete(ConfigMap, { namespace: "other", name: "owner-owned-1" });
    await expect.poll(() => notes("owner-")).toEqual([owner]);
  });

  test("acts on a deletion and a connection, but not on a dry run or one that was refused", async () => {
    const generate = note("did-{{ random('[a-z]{12}') }}", { note: "{{request.operation}} {{request.name}}" });
    const rules = [onKind("Secret", { operations: ["DELETE"] }), onKind("Pod/exec")].map((match) => ({
      match,
      generate,
    }));
    const { resourceRules } = matching(["secrets", "pods/exec"], [""], ["DELETE", "CONNECT"]);
    await Promise.all([
      enforce(classic("audits", rules)),
      enforce(validating("guards", "request.name != 'refused'", { matchConstraints: { resourceRules } })),
    ]);
    await client.create(kinds.ServiceAccount, { metadata: { namespace: "team", name: "default" } });
    const ref = (name) => ({ namespace: "team", name });
    const exec = (name) =>
      client.send({ method: "POST", path: pathOf(Pod, ref(name), "exec"), query: { command: "id", stdout: true } });
    for (const name of ["dry", "refused", "done", "last"]) await client.create(Secret, { metadata: ref(name) });
    for (const name of ["refused", "done"])
      await client.create(Pod, { metadata: ref(name), spec: { containers: [{ name, image: "app" }] } });

    await client.call({ method: "DELETE", path: pathOf(Secret, ref("dry")), ...DRY_RUN });
    await expect(client.delete(Secret, ref("refused"))).rejects.toThrow("guards says no");
    expect((await exec("refused")).body.message).toContain("guards says no");
    await client.delete(Secret, ref("done"));
    await exec("done");
    await expect.poll(async () => (await notes("did-")).length).toBeGreaterThanOrEqual(2);
    await client.delete(Secret, ref("last"));
    await expect
      .poll(async () => (await notes("did-")).toSorted())
      .toEqual(["CONNECT done", "DELETE done", "DELETE last"]);
  });
});

test.skipIf(!LIBRARY)(
  "each policy of Kyverno's library is accepted, or is among the few that the manual lists",
  async () => {
    const { manifests } = await findManifests([LIBRARY], []);
    const policies = manifests.filter(
      ({ object, file }) => isPolicy(object) && basename(file, ".yaml") === basename(dirname(file)),
    );
    const check = ({ object, file }) =>
      client
        .create(kindOfPolicy(object), { ...object, metadata: { namespace: "team", ...object.metadata } }, DRY_RUN)
        .then(
          () => [],
          (error) => [{ name: relative(LIBRARY, dirname(file)), error: String(error) }],
        );
    const refused = (await pMap(policies, check, { concurrency: 4 })).flat();
    const manual = readFileSync("docs/policies.md", "utf8");
    expect(policies.length).toBeGreaterThan(600);
    expect(
      refused.filter(({ name, error }) => !manual.includes(`\`${name}\``) || !/spec\.\w+.*\[valid-policy/s.test(error)),
    ).toEqual([]);
    expect(refused.length).toBeLessThanOrEqual(policies.length / 100);
  },
);

import { readFileSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { gatehouseInProcess } from "../../../../test/in-process.ts";
import { dryRunOn, verdictOf } from "../../../../test/load/writers.ts";
import { CONFIGURATION, SYSTEM_NAMESPACE, WEBHOOK } from "../../../../test/names.ts";
import { readyOf, untilPoliciesAreChecked } from "../../../../test/policies/cluster.ts";
import { grantRights } from "../../../../test/rbac.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { startSystem } from "../../../../test/system.ts";
import { digestOf } from "../../../entries/paths.ts";
import { pathOf } from "../../../kube/client.ts";
import { kinds } from "../../../kube/kinds.ts";
import { isKind, splitApiVersion, titleOf } from "../../../kube/object.ts";
import { compilePolicy } from "../compile.ts";
import { AUTOGEN_ANNOTATION, CLASSIC_EXCEPTIONS, CLUSTER_POLICIES, NAMESPACED_POLICIES } from "../kinds.ts";
import { objectsOf, readManifests } from "../offline/files.ts";
import { servedAmong } from "../offline/served.ts";
import { inNamespace } from "../suites/objects.ts";
import { addLabel, classic, deny, equals, exceptionFor, on, say } from "../testing/classic.ts";
import { configMap, DEPLOYMENT, POD, yaml } from "../testing/objects.ts";

const KINDS = [CLUSTER_POLICIES, NAMESPACED_POLICIES, CLASSIC_EXCEPTIONS];
const BUILT_IN = servedAmong([]);

let system, client, tenant;

beforeAll(async () => {
  const config = { domains: { enabled: false }, policies: { enabled: true, exceptionNamespaces: ["platform"] } };
  system = await startSystem({ config, replicas: 1, controllers: 1, gatewayCrds: false });
  ({ client } = system);
  for (const name of ["shop", "dev", "platform"]) await client.create(kinds.Namespace, { metadata: { name } });
  await client.create(kinds.ServiceAccount, { metadata: { namespace: SYSTEM_NAMESPACE, name: "tenant" } });
  tenant = (await system.serviceAccount("tenant")).client;
  const all = (group, resources) => ({ apiGroups: [group], resources, verbs: ["*"] });
  await grantRights(client, "tenant", [all("kyverno.io", ["policies"]), all("", ["configmaps", "pods"])], "shop");
  await grantRights(client, WEBHOOK, [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] }]);
  await untilPoliciesAreChecked(client);
}, 300_000);

async function deletePolicies() {
  for (const kind of KINDS) {
    const namespaces = new Set((await client.list(kind)).map(({ metadata }) => metadata.namespace));
    for (const namespace of namespaces) await client.call({ method: "DELETE", path: pathOf(kind, { namespace }) });
  }
}
afterEach(deletePolicies);
afterAll(() => system?.stop());

const kindOf = (object) => ({
  ...[...KINDS, ...BUILT_IN].find((kind) => isKind(object, kind)),
  versions: [splitApiVersion(object.apiVersion).version],
});
const apply = (object, as = client) => as.apply(kindOf(object), object, "test");
const ready = async (policy) => readyOf(await client.get(kindOf(policy), policy.metadata));

async function enforce(policy, as = client) {
  await apply(policy, as);
  await expect.poll(() => ready(policy), { interval: 10 }).toMatchObject({ status: "True" });
}

const send = (object, as = client) => dryRunOn(as, kindOf(object), object);
const verdict = async (...write) => verdictOf(await send(...write));
const message = async (...write) => (await send(...write)).body.message;
const inDev = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "dev" } });

const onMaps = (rule) => ({ match: on("ConfigMap"), ...rule });
const needsTeam = { validate: { message: "Name a team.", pattern: { metadata: { labels: { team: "?*" } } } } };

test("a ClusterPolicy mutates and then refuses Pods and workloads, but for its overrides and exceptions", async () => {
  const addsTeam = {
    preconditions: equals("{{ request.object.kind }}", "Pod"),
    ...addLabel("team", "{{ request.namespace }}"),
  };
  const validationFailureActionOverrides = [{ action: "Audit", namespaces: ["dev"] }];
  await enforce(classic("team", [addsTeam, needsTeam], { validationFailureActionOverrides }));

  expect((await send(POD)).body.metadata.labels).toEqual({ app: "web", team: "shop" });
  expect(await message(DEPLOYMENT)).toContain(
    "Name a team. rule autogen-rule-1 failed at path /spec/template/metadata/labels/team/ [team/autogen-rule-1]",
  );
  expect(await verdict(inDev(DEPLOYMENT))).toBe("admitted");

  await apply(exceptionFor("team", ["autogen-*"]));
  await expect.poll(() => verdict(DEPLOYMENT)).toBe("admitted");
});

test("a mutator runs once in a call, and the API server may call it again after another webhook", async () => {
  const append = (letter) => onMaps(addLabel("trail", `{{ request.object.metadata.labels.trail || '' }}${letter}`));
  await enforce(classic("trail", [append("a"), append("b")]));
  expect((await send(configMap("a"))).body.metadata.labels).toEqual({ trail: "ab" });
  const { webhooks } = await client.get(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION });
  const onConfigMaps = webhooks.filter(({ rules }) => rules[0].resources.includes("configmaps"));
  expect(onConfigMaps).toMatchObject([{ reinvocationPolicy: "IfNeeded" }]);
});

test("an old violator stays editable, and a deletion can be refused", async () => {
  const old = configMap("old");
  await apply(old);
  await enforce(
    classic("maps", [
      onMaps(needsTeam),
      { match: on("ConfigMap", { operations: ["DELETE"] }), ...say("Keep {{ request.object.metadata.name }}.") },
    ]),
  );
  await apply({ ...old, data: { a: "b" } });
  expect(await verdict(configMap("new"))).toBe("refused");
  await expect(client.delete(kinds.ConfigMap, old.metadata)).rejects.toThrow("Keep old.");
});

test("a policy reads ConfigMaps, lists, other paths of the API and the user's roles", async () => {
  await apply(configMap("limits", { size: "3" }, { namespace: "platform", labels: { tier: "gold" } }));
  const context = [
    { name: "limits", configMap: { name: "limits", namespace: "platform" } },
    { name: "gold", apiCall: { urlPath: "/api/v1/configmaps?labelSelector=tier=gold", jmesPath: "length(items)" } },
    { name: "major", apiCall: { urlPath: "/version", jmesPath: "major" } },
  ];
  const exclude = { any: [{ roles: ["shop:tenant-policies"] }] };
  await enforce(
    classic("reads", onMaps({ context, exclude, ...say("Saw {{ limits.data.size }}, {{ gold }} and {{ major }}.") })),
  );
  expect(await message(configMap("a"))).toContain("Saw 3, 1 and 1.");
  expect(await verdict(configMap("a"), tenant)).toBe("admitted");
});

test("a policy that only audits fails no write, even where it cannot be evaluated", async () => {
  await enforce(
    classic("audit", onMaps(deny(equals("{{ request.object.none }}", 1))), { validationFailureAction: "Audit" }),
  );
  expect(await verdict(configMap("a"))).toBe("admitted");
});

test("a mistake is refused when it is applied, by its field", async () => {
  await expect(apply(classic("bad", { validate: { patern: {} } }))).rejects.toThrow("spec.rules[0].validate.patern");
  await expect(apply(exceptionFor("a", []))).rejects.toThrow("spec.exceptions[0].ruleNames");
});

describe("a tenant's Policy", () => {
  const own = (rule, more = {}) => classic("own", rule, { namespace: "shop", ...more });
  const reading = (entry) =>
    own(onMaps({ context: [{ name: "it", ...entry }], ...deny(equals("{{ it.data.a }}", "b")) }));

  test("judges and reads only its own namespace", async () => {
    await apply(configMap("mine", { a: "b" }));
    await apply(inDev(configMap("mine", { a: "b" })));
    await enforce(reading({ configMap: { name: "mine", namespace: "{{ request.object.data.from }}" } }), tenant);
    expect(await verdict(configMap("a", { from: "shop" }))).toBe("refused");
    expect(await message(configMap("a", { from: "dev" }))).toContain("cannot read outside its namespace");
    expect(await verdict(inDev(configMap("a", { from: "dev" })))).toBe("admitted");
  });

  test.for([
    ["cannot read outside its namespace", reading({ configMap: { name: "a", namespace: "dev" } })],
    ["cannot read outside its namespace", reading({ apiCall: { urlPath: "/api/v1/configmaps" } })],
    ["cannot read Secrets", reading({ apiCall: { urlPath: "/api/v1/namespaces/shop/secrets" } })],
    ["cannot read that path", reading({ apiCall: { urlPath: "/version" } })],
    ["cannot read a global context", reading({ globalReference: { name: "a" } })],
    ["cannot call a URL", reading({ apiCall: { service: { url: "http://127.0.0.1:1" } } })],
    ["You may not list services", reading({ apiCall: { urlPath: "/api/v1/namespaces/shop/services" } })],
    ["spec.rules: You may not get secrets", own({ match: on("Secret"), ...deny() })],
    ["You may not get *", own({ match: on("Widget"), ...deny() })],
  ])("is refused: %s", async ([said, policy]) => {
    await expect(apply(policy, tenant)).rejects.toThrow(said);
  });

  test("cannot reach workloads by an annotation that its author may not", async () => {
    const under = (controllers) => own(addLabel("a", "b"), { annotations: { [AUTOGEN_ANNOTATION]: controllers } });
    await apply(under("none"), tenant);
    await expect(apply(under("Deployment"), tenant)).rejects.toThrow("You may not patch deployments.apps");
  });
});

const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY)
  process.stderr.write("SKIPPED: Kyverno's library in a cluster. Set KYVERNO_POLICIES: see docs/development.md.\n");

/** Each classic policy that judges built-in kinds in admission, set to enforce, with its suite's resources of those kinds. */
async function* libraryCases() {
  const folders = readFileSync(join(LIBRARY, "passing.txt"), "utf8").trim().split("\n");
  for (const folder of folders.toSorted((a, b) => (digestOf(a) < digestOf(b) ? -1 : 1))) {
    const suite = parse(readFileSync(join(LIBRARY, folder, "kyverno-test.yaml"), "utf8"));
    const read = async (paths = []) => objectsOf(await readManifests(paths.map((path) => join(LIBRARY, folder, path))));
    const [written] = await read(suite.policies);
    if (!isKind(written, CLUSTER_POLICIES)) continue;
    const policy = JSON.parse(JSON.stringify(written).replace(/(ailureAction":)"audit"/gi, '$1"Enforce"'));
    policy.spec.validationFailureAction = "Enforce";
    // Each takes the place of the last.
    policy.metadata.name = "from-library";
    const { errors, rules, background, reads } = compilePolicy(policy, { served: BUILT_IN });
    const needsCluster = ["http", "read", "imageData", "authorize", "globalContext"].some((use) => reads.uses[use]);
    if (errors.length + background.length > 0 || needsCluster || rules.every(({ match }) => match.length === 0))
      continue;
    const objects = (await read(suite.resources)).filter((object) => BUILT_IN.some((kind) => isKind(object, kind)));
    if (objects.length > 0)
      yield { folder, policy, reads, objects: objects.map((object) => inNamespace(object, BUILT_IN)) };
  }
}

/** What `check` must be told of the cluster. */
async function lookedUp({ lookups }) {
  const wanted = BUILT_IN.filter(
    (kind) => kind === kinds.Namespace || lookups.some(({ resource }) => resource === kind.plural),
  );
  return (await Promise.all(wanted.map((kind) => client.list(kind)))).flat();
}

const ADMIN = ["--as", "admin", "--as-group", "system:masters", "--as-group", "system:authenticated"];

async function checked(policies: string, objects): Promise<string[]> {
  const cwd = folderOf({ "policies.yaml": policies, "in.yaml": yaml(...objects) });
  const args = ["check", "--policies", "policies.yaml", "-o", "json", ...ADMIN, "in.yaml"];
  const { stdout, stderr } = await gatehouseInProcess(args, { cwd });
  if (!stdout) return objects.map(() => stderr);
  const results = JSON.parse(stdout).results.toSorted((a, b) => a.line - b.line);
  return results.map(({ verdict: offline }) => offline.replace("undecided", "failed"));
}

// A range, such as 0-1000 for all of them.
const [FIRST, END] = (process.env.LIBRARY_POLICIES ?? "0-8").split("-").map(Number);

test.skipIf(!LIBRARY)("the library's policies give the verdicts that check gives", { timeout: 3_000_000 }, async () => {
  await grantRights(client, WEBHOOK, [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }]);
  const tally = { policies: 0, admitted: 0, refused: 0, failed: 0, invalid: 0 };
  const [differences, namespaces] = [[], new Set(["default", undefined])];
  let position = 0;

  for await (const { folder, policy, reads, objects } of libraryCases()) {
    if (++position > END) break;
    if (position <= FIRST) continue;
    for (const { metadata } of objects) {
      if (namespaces.has(metadata.namespace)) continue;
      // The last policy may be one on Namespaces.
      await deletePolicies();
      await expect
        .poll(() => apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: metadata.namespace } }))
        .toBeDefined();
      namespaces.add(metadata.namespace);
    }
    const unready = await enforce(policy).catch(
      async (error) => `${error.message} ${JSON.stringify(await ready(policy))}`,
    );
    if (unready) {
      differences.push(`${folder}: ${unready}`);
      continue;
    }

    // What the API server itself turns down gets no verdict of ours.
    const replies = await pMap(objects, async (object) => ({ object, reply: await send(object) }), { concurrency: 4 });
    const judged = replies.filter(({ reply }) => reply.status < 300 || reply.body.message?.includes("gatehouse"));
    const valid = judged.map(({ object }) => object);
    // In one run of check, a lookup would see the other manifests.
    const isApart = reads.lookups.length > 0 || new Set(valid.map(titleOf)).size < valid.length;
    const policies = yaml(policy, ...(await lookedUp(reads)));
    const batches = isApart ? valid.map((object) => [object]) : [valid].filter(({ length }) => length > 0);
    const offline = (await pMap(batches, (batch) => checked(policies, batch), { concurrency: 1 })).flat();

    for (const [index, { object, reply }] of judged.entries()) {
      tally[verdictOf(reply)]++;
      if (verdictOf(reply) === offline[index]) continue;
      differences.push(
        `${folder}: ${titleOf(object)}: ${offline[index]} by check, but ${reply.body.message ?? "admitted"}`,
      );
    }
    tally.invalid += objects.length - judged.length;
    tally.policies++;
  }
  process.stderr.write(`${JSON.stringify(tally)}\n`);
  expect(differences).toEqual([]);
  expect(Math.min(tally.admitted, tally.refused)).toBeGreaterThan(0);
});

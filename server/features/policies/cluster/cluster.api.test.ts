import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../../../test/config.ts";
import { dryRunOn, verdictOf, whileWriting } from "../../../../test/load/writers.ts";
import { CA_SECRET, CONFIGURATION, CONTROLLER, SYSTEM_NAMESPACE, WEBHOOK } from "../../../../test/names.ts";
import {
  lacksLabel,
  matching,
  openCrdOf,
  readyOf,
  storeUnchecked,
  untilPoliciesAreChecked,
  validating,
} from "../../../../test/policies/cluster.ts";
import { grantRights } from "../../../../test/rbac.ts";
import { startSystem } from "../../../../test/system.ts";
import { auditCluster } from "../../../audit/cluster.ts";
import { install } from "../../../dev/install/install.ts";
import { LOOPBACK } from "../../../dev/ports.ts";
import { waitForAdmission } from "../../../gate/gate.ts";
import { pathOf } from "../../../kube/client.ts";
import { LEASES } from "../../../kube/election.ts";
import { kinds } from "../../../kube/kinds.ts";
import { resource } from "../../../kube/object.ts";
import { withStoredRules } from "../../../ruleset/stored-rules.ts";
import {
  GLOBAL_ENTRIES,
  MUTATING_ADMISSION_POLICIES,
  MUTATING_BINDINGS,
  POLICY_EXCEPTIONS,
  POLICY_KINDS,
  VALIDATING_ADMISSION_POLICIES,
  VALIDATING_BINDINGS,
} from "../kinds.ts";
import { Confinement } from "./tenants/confine.ts";

const CONFIG = {
  domains: { enabled: false },
  audit: { interval: "2s" },
  policies: { enabled: true, exceptionNamespaces: ["platform"], files: ["examples/policies/require-team.yaml"] },
};
const REPORTS = resource("wgpolicyk8s.io/v1alpha2", "PolicyReport");

let system, client, tenant;

beforeAll(async () => {
  const apiServerFlags = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
  ];
  system = await startSystem({
    apiServerFlags,
    config: CONFIG,
    controllers: 1,
    gatewayCrds: false,
    crds: [openCrdOf(REPORTS)],
  });
  ({ client } = system);
  for (const name of ["team-a", "team-b", "team-c", "platform"]) {
    await client.create(kinds.Namespace, { metadata: { name, labels: { tier: name } } });
  }
  await client.create(kinds.ServiceAccount, { metadata: { namespace: SYSTEM_NAMESPACE, name: "tenant" } });
  tenant = (await system.serviceAccount("tenant")).client;
  const rules = [
    { apiGroups: ["policies.kyverno.io"], resources: ["*"], verbs: ["*"] },
    { apiGroups: [""], resources: ["configmaps"], verbs: ["*"] },
  ];
  await grantRights(client, "tenant", rules, "team-a");
  await untilPoliciesAreChecked(client);
}, 300_000);

afterEach(async () => {
  for (const kind of [...POLICY_KINDS, POLICY_EXCEPTIONS]) {
    const namespaces = new Set((await client.list(kind)).map(({ metadata }) => metadata.namespace));
    for (const namespace of namespaces) await client.call({ method: "DELETE", path: pathOf(kind, { namespace }) });
  }
});

afterAll(() => system?.stop());

const letReplicasRead = (plural) =>
  grantRights(client, WEBHOOK, [{ apiGroups: [""], resources: [plural], verbs: ["get", "list", "watch"] }]);

const kindOf = (policy) => [...POLICY_KINDS, POLICY_EXCEPTIONS].find(({ kind }) => kind === policy.kind);
const apply = (policy, as = client) => as.apply(kindOf(policy), policy, "test");
const ready = async (policy) => readyOf(await client.get(kindOf(policy), policy.metadata));

async function enforce(policy, as = client) {
  await apply(policy, as);
  await expect.poll(() => ready(policy), { interval: 5 }).toMatchObject({ status: "True" });
}

function send(label?: string, namespace = "team-a", kind = kinds.ConfigMap) {
  return dryRunOn(client, kind, { metadata: { name: "one", namespace, labels: label && { [label]: "true" } } });
}
const verdict = async (...write) => verdictOf(await send(...write));
const message = async (...write) => (await send(...write)).body.message;

const webhooks = async () => (await client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION })).webhooks;

test("once kubectl has waited for Ready, no replica admits a violation, and no other write has failed", async () => {
  const writes = [kinds.ConfigMap, kinds.Secret].map((kind) => ({
    name: kind.kind,
    send: () => send(undefined, "team-b", kind),
    expected: ["admitted"],
  }));
  async function editRepeatedly() {
    for (let round = 0; round < 6; round++) {
      const kind = round % 2 ? kinds.Secret : kinds.ConfigMap;
      await apply(validating("red", lacksLabel(`red-${round}`), { matchConstraints: matching([kind.plural]) }));
      expect(await system.kubectl(["wait", "--for=condition=Ready", "vpol/red"])).toMatchObject({ code: 0 });
      const messages = await Promise.all(Array.from({ length: 4 }, () => message(`red-${round}`, "team-a", kind)));
      expect(messages).toEqual(Array(4).fill(expect.stringContaining("red says no. [red/")));
    }
  }
  expect((await whileWriting(writes, editRepeatedly, { writers: 2, thinkTime: 20 })).failures).toEqual([]);
  expect((await client.get(POLICY_KINDS[0], { name: "red" })).status.conditionStatus).toMatchObject({ ready: true });
});

test.for([
  ["a bad expression", validating("bad", "1 +"), "spec.validations[0].expression"],
  ["a wrong field", validating("bad", "true", { validation: [] }), "spec.validation"],
  [
    "Leases",
    validating("bad", "true", { matchConstraints: matching(["leases"], [LEASES.group]) }),
    "cannot match leases",
  ],
])("a policy with %s is refused when it is applied", async ([, policy, text]) => {
  await expect(apply(policy)).rejects.toThrow(text);
});

test("a stored policy that cannot run says why, refuses what it matches, and stalls nothing", async () => {
  const broken = validating("broken", "1 +", { matchConstraints: matching(["secrets"]) });
  const leases = validating("leases", "false", { matchConstraints: matching(["leases"], [LEASES.group]) });
  await storeUnchecked(client, [broken, leases]);
  await enforce(validating("red", lacksLabel("red")));

  await expect
    .poll(() => ready(broken))
    .toMatchObject({ status: "False", message: expect.stringContaining("spec.validations[0]") });
  await expect.poll(() => ready(leases)).toMatchObject({ status: "False", message: expect.stringContaining("leases") });
  expect(await message(undefined, "team-a", kinds.Secret)).toContain("spec.validations[0]");
  expect([await verdict(), await verdict("red"), await verdict(undefined, "team-a", LEASES)]).toEqual([
    "admitted",
    "refused",
    "admitted",
  ]);
  await waitForAdmission({ client, timeout: 60_000 });
});

test("a policy from a file runs too", async () => {
  const pod = { metadata: { namespace: "team-a", name: "web" }, spec: { containers: [{ name: "app", image: "app" }] } };
  expect((await dryRunOn(client, kinds.Pod, pod)).body.message).toContain("Every Pod needs the label team.");
});

test("a policy is Ready only once its kind has come", async () => {
  const figs = resource("example.test/v1", "Fig");
  const policy = validating("figs", "false", { matchConstraints: matching(["figs"], [figs.group]) });
  await apply(policy);
  await expect.poll(() => ready(policy)).toMatchObject({ status: "False", reason: "NothingToMatch" });
  await install(client, [openCrdOf(figs)]);
  await expect.poll(() => ready(policy)).toMatchObject({ status: "True" });
  const fig = { apiVersion: "example.test/v1", kind: "Fig", metadata: { name: "one", namespace: "team-a" } };
  expect(verdictOf(await dryRunOn(client, figs, fig))).toBe("refused");
});

test("a policy reads objects, its namespace and the authorizer, and a missing right shows in Ready", async () => {
  await client.create(kinds.PodTemplate, {
    metadata: { namespace: "team-b", name: "t" },
    template: { spec: { containers: [{ name: "app", image: "app" }] } },
  });
  const reads = [
    'resource.List("v1", "podtemplates", object.metadata.namespace).items.size() > 0',
    'namespaceObject.metadata.labels.tier == "team-b"',
    'authorizer.group("").resource("secrets").check("delete").allowed()',
    `!authorizer.serviceAccount("${SYSTEM_NAMESPACE}", "tenant").group("").resource("secrets").check("get").allowed()`,
  ];
  const policy = validating("reads", reads.join(" && "));
  await apply(policy);
  const rule = '{apiGroups: [""], resources: [podtemplates], verbs: [get, list, watch]}';
  await expect.poll(() => ready(policy)).toMatchObject({ status: "False", message: expect.stringContaining(rule) });
  await letReplicasRead("podtemplates");
  await expect.poll(() => ready(policy)).toMatchObject({ status: "True" });
  expect([await verdict(undefined, "team-b"), await verdict(undefined, "team-a")]).toEqual(["admitted", "refused"]);
});

test("a name from a tenant's object cannot make a policy show Gatehouse's own key", async () => {
  const secret = `resource.Get("v1", "secrets", "${SYSTEM_NAMESPACE}", object.metadata.name)`;
  await client.create(kinds.Secret, { metadata: { namespace: SYSTEM_NAMESPACE, name: "one" }, data: { a: "Yg==" } });
  await enforce(validating("shows", `!object.metadata.?labels.shows.hasValue() || size(${secret}.data) > 0`));
  expect(await verdict("shows")).toBe("admitted");
  const metadata = { namespace: "team-a", name: CA_SECRET, labels: { shows: "true" } };
  expect((await dryRunOn(client, kinds.ConfigMap, { metadata })).body.message).toContain("own certificates");
});

test("a policy of the cluster may call a URL", async () => {
  const server = createServer(({ url }, reply) => reply.end(JSON.stringify({ ok: url === "/team-b" })));
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => void server.close());
  await enforce(validating("asks", `http.Get("http://${LOOPBACK}:${server.address().port}/" + request.namespace).ok`));
  expect([await verdict(undefined, "team-b"), await verdict(undefined, "team-a")]).toEqual(["admitted", "refused"]);
});

test("a PolicyException counts only in the Config's namespaces", async () => {
  const exception = (namespace, label) => ({
    kind: POLICY_EXCEPTIONS.kind,
    metadata: { namespace, name: "excuse" },
    spec: {
      policyRefs: [{ kind: "ValidatingPolicy", name: "none" }],
      matchConditions: [{ name: "labelled", expression: `!(${lacksLabel(label)})` }],
    },
  });
  await apply(exception("team-a", "own"), tenant);
  await enforce(validating("none", "false"));
  await apply(exception("platform", "granted"));
  await expect.poll(() => verdict("granted")).toBe("admitted");
  expect(await verdict("own")).toBe("refused");
});

test("a policy follows the GlobalContextEntry that it names, which is checked when it is applied", async () => {
  await letReplicasRead("services");
  const metadata = { name: "services" };
  const entry = (jmesPath) => ({
    metadata,
    spec: {
      kubernetesResource: { version: "v1", resource: "services", namespace: "default" },
      projections: [{ name: "names", jmesPath }],
    },
  });
  const apply = (jmesPath) =>
    client.apply(
      GLOBAL_ENTRIES,
      { apiVersion: "kyverno.io/v2", kind: GLOBAL_ENTRIES.kind, ...entry(jmesPath) },
      "test",
    );
  await expect(apply("[].(")).rejects.toThrow("spec.projections[0].jmesPath");
  await apply("[].metadata.name");
  onTestFinished(() => client.delete(GLOBAL_ENTRIES, metadata));
  await enforce(
    validating("global", `${lacksLabel("global")} || "kubernetes" in globalContext.Get("services", "names")`),
  );
  await expect.poll(() => verdict("global")).toBe("admitted");

  await apply("[].metadata.namespace");
  await expect.poll(() => verdict("global")).toBe("refused");
});

test("audits report on policies, and on Kubernetes' own", async () => {
  await grantRights(client, CONTROLLER, [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }]);
  await client.create(kinds.ConfigMap, { metadata: { namespace: "team-c", name: "old", labels: { old: "true" } } });
  const { spec } = validating("native", lacksLabel("old"));
  const metadata = { name: "native" };
  await client.create(VALIDATING_ADMISSION_POLICIES, { metadata, spec: { ...spec, validationActions: undefined } });
  await client.create(VALIDATING_BINDINGS, { metadata, spec: { policyName: "native", validationActions: ["Deny"] } });
  onTestFinished(() => client.delete(VALIDATING_BINDINGS, metadata));
  const beta = (kind) => ({ ...kind, versions: ["v1beta1"] });
  for (const [name, old] of Object.entries({ unmet: "false", met: "true" })) {
    const expression = `Object{metadata: Object.metadata{labels: {"old": "${old}"}}}`;
    const mutations = [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }];
    const matchConditions = [{ name: "old", expression: "object.metadata.name == 'old'" }];
    await client.create(beta(MUTATING_ADMISSION_POLICIES), {
      metadata: { name },
      spec: { matchConstraints: spec.matchConstraints, matchConditions, mutations, reinvocationPolicy: "Never" },
    });
    await client.create(beta(MUTATING_BINDINGS), { metadata: { name }, spec: { policyName: name } });
    onTestFinished(() => client.delete(beta(MUTATING_BINDINGS), { name }));
  }
  await enforce(
    validating("ours", lacksLabel("old"), { auditAnnotations: [{ key: "why", valueExpression: "'age'" }] }),
  );
  await enforce(validating("theirs", "false", { namespace: "team-b" }));

  const results = async () => (await client.list(REPORTS, { namespace: "team-c" })).flatMap((report) => report.results);
  await expect
    .poll(async () => (await results()).toSorted((a, b) => a.policy.localeCompare(b.policy)))
    .toMatchObject([
      { policy: "met", result: "pass" },
      { policy: "native", result: "fail" },
      { policy: "ours", result: "fail", properties: { why: "age" } },
      { policy: "unmet", result: "fail" },
    ]);
  const config = parseConfig(CONFIG);
  const report = await auditCluster(client, await withStoredRules(await loadRuleSet(config), config, client));
  const rules = report.results.flatMap(({ violations }) => violations.map(({ rule }) => rule.split(":")[0]));
  expect(rules.toSorted()).toEqual(["native", "ours", "unmet"]);
});

describe("a tenant's policy", () => {
  const own = (name, expression, spec = {}) => validating(name, expression, { namespace: "team-a", ...spec });
  const get = (plural, name = '"kept"') => `resource.Get("v1", "${plural}", ${name}).data.a == "b"`;

  beforeAll(async () => {
    await Promise.all(["configmaps", "secrets", "services"].map(letReplicasRead));
    for (const namespace of ["team-a", "team-b"]) {
      await client.create(kinds.ConfigMap, { metadata: { namespace, name: "kept" }, data: { a: "b" } });
    }
  });

  test("judges, changes and reads its own namespace, and none of its text is in an entry", async () => {
    await enforce(own("private-name", `${lacksLabel("private-label")} && ${get("configmaps")}`), tenant);
    const expression = 'Object{metadata: Object.metadata{labels: {"stamp": "yes"}}}';
    const mutations = [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }];
    const spec = { matchConstraints: matching(["configmaps"]), mutations };
    await enforce({ kind: "NamespacedMutatingPolicy", metadata: { namespace: "team-a", name: "stamp" }, spec }, tenant);

    expect(await message("private-label")).toContain("private-name says no.");
    expect((await send()).body.metadata.labels).toEqual({ stamp: "yes" });
    expect((await send("private-label", "team-b")).body.metadata.labels).toEqual({ "private-label": "true" });
    expect(JSON.stringify(await webhooks())).not.toContain("private");
    await waitForAdmission({ client, timeout: 60_000 });
  });

  test.for([
    ["another namespace", own("bad", get("configmaps", '"team-b", "kept"')), "no such overload"],
    ["a kind of the cluster", own("bad", get("nodes")), "cannot read outside its namespace"],
    ["a Secret", own("bad", get("secrets")), "cannot read Secrets"],
    ["what its author may not", own("bad", get("services")), "You may not get services"],
    ["a computed kind", own("bad", 'resource.List("v1", request.name).items == []'), "compute the kind"],
    [
      "Secrets as they are written",
      own("bad", "true", { matchConstraints: matching(["secrets"]) }),
      "You may not get secrets",
    ],
    ["a URL", own("bad", `http.Get("http://${LOOPBACK}:1/").ok`), "cannot call a URL"],
    ["a huge list", own("bad", `[${"1,".repeat(20_000)}1].size() > 0`), "at most 32 KiB"],
  ])("is refused if it reads %s", async ([, policy, text]) => {
    await expect(apply(policy, tenant)).rejects.toThrow(text);
  });

  test("is confined when it runs, too", async () => {
    const named = own("named", get("configmaps", "object.data.name"));
    const secrets = own("secrets", 'resource.List("v1", "secrets").items == []', {
      matchConstraints: matching(["secrets"]),
    });
    await storeUnchecked(client, [secrets]);
    await enforce(named, tenant);
    const naming = (name) =>
      dryRunOn(client, kinds.ConfigMap, { metadata: { namespace: "team-a", name: "one" }, data: { name } });
    expect(verdictOf(await naming("kept"))).toBe("admitted");
    expect(verdictOf(await naming("../../team-b/configmaps/kept"))).toBe("failed");
    await expect.poll(() => ready(secrets)).toMatchObject({ status: "False" });
    expect(await message(undefined, "team-a", kinds.Secret)).toContain("cannot read Secrets");

    const served = { find: (_, plural) => Object.values(kinds).find((kind) => kind.plural === plural) };
    const context = { user: {}, signal: new AbortController().signal };
    const world = new Confinement(client, served).world("team-a", [kinds.ConfigMap, kinds.Node], context);
    const list = (plural, namespace) => world.list({ apiVersion: "v1", resource: plural, namespace });
    expect(await list("configmaps", "team-a")).toMatchObject([{ metadata: { name: "kept" } }]);
    await expect(list("configmaps", "team-b")).rejects.toThrow("outside its namespace");
    await expect(list("configmaps", "")).rejects.toThrow("outside its namespace");
    await expect(list("nodes", "team-a")).rejects.toThrow("outside its namespace");
    await expect(list("secrets", "team-a")).rejects.toThrow("cannot read secrets");
  });

  test("fails no other namespace's write, with costly loops and a thousand more", async () => {
    await enforce(validating("red", lacksLabel("red")));
    await enforce(validating("blue", lacksLabel("blue"), { namespace: "team-b" }));
    const loop = "lists.range(900).all(a, lists.range(900).all(b, a + b >= 0))";
    const costly = Array.from({ length: 1000 }, (_, index) => own(`costly-${String(index).padStart(3, "0")}`, loop));
    await storeUnchecked(client, costly);
    await expect.poll(() => ready(costly[0])).toMatchObject({ status: "True" });
    await expect(apply(own("more", "true"), tenant)).rejects.toThrow("room for 100 policies");

    const writes = [
      { name: "its own", send: () => send(), expected: ["failed"] },
      { name: "a neighbour's", send: () => send(undefined, "team-b"), expected: ["admitted"] },
      { name: "a neighbour's blue one", send: () => send("blue", "team-b"), expected: ["refused"] },
      { name: "a red one", send: () => send("red", "team-c"), expected: ["refused"] },
    ];
    const tally = await whileWriting(writes, (soFar) => expect.poll(() => soFar.writes).toBeGreaterThan(100), {
      writers: 4,
    });
    expect(tally.failures).toEqual([]);
  }, 180_000);
});

/** Until the test ends or the returned function is called, no replica is there. */
async function outage() {
  const down = system.replicas.members;
  await Promise.all(down.map((replica) => replica.stop()));
  let back;
  const end = () => (back ??= system.replicas.add(1));
  onTestFinished(end);
  return end;
}

test("in an outage, a tenant's policy holds up only the writes that it matches", async () => {
  await enforce(validating("secrets", "true", { namespace: "team-a", matchConstraints: matching(["secrets"]) }));
  await enforce(validating("maps", lacksLabel("blue"), { namespace: "team-b" }));
  const end = await outage();
  const verdicts = (kind) => Promise.all(["team-a", "team-b", "team-c"].map((name) => verdict(undefined, name, kind)));
  expect(await verdicts(kinds.Secret)).toEqual(["failed", "admitted", "admitted"]);
  expect(await verdicts(kinds.ConfigMap)).toEqual(["admitted", "failed", "admitted"]);
  // The replica that comes has the policies by the time it is ready.
  await end();
  expect(await verdict("blue", "team-b")).toBe("refused");
}, 180_000);

test("a policy that denies everything lets leaders be elected, and can be deleted, in an outage too", async () => {
  const everything = { matchConstraints: matching(["*"], ["*"], ["*"]) };
  const [first, second] = ["all", "all-again"].map((name) => validating(name, "false", everything));
  const onPolicies = { matchConstraints: matching(["validatingpolicies"], [POLICY_EXCEPTIONS.group], ["*"]) };
  for (const policy of [first, second, validating("keeps", "false", onPolicies)]) await enforce(policy);
  expect([await verdict(), await verdict(undefined, "team-a", LEASES)]).toEqual(["refused", "admitted"]);

  const lease = () => client.get(LEASES, { namespace: SYSTEM_NAMESPACE, name: CONTROLLER });
  const before = (await lease()).spec.holderIdentity;
  await system.controllers.roll();
  await expect.poll(async () => (await lease()).spec.holderIdentity || before).not.toBe(before);
  await client.delete(kindOf(first), first.metadata);

  const end = await outage();
  expect([await verdict(), await verdict(undefined, "team-a", LEASES)]).toEqual(["failed", "admitted"]);
  await client.delete(kindOf(second), second.metadata);
  await end();
  await expect.poll(verdict).toBe("admitted");
}, 180_000);

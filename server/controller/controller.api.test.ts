import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { contextFor, inBackground } from "../../test/duties.ts";
import { LaggingClient } from "../../test/hostnames/lagging.ts";
import { Tenant } from "../../test/hostnames/tenant.ts";
import {
  CA_SECRET,
  CONTROLLER,
  DISABLED_ANNOTATION,
  LEAF_SECRET,
  REPLICAS_ANNOTATION,
  SERVER_NAME,
  SYSTEM_NAMESPACE,
  WEBHOOK,
} from "../../test/names.ts";
import { testSignal } from "../../test/scratch.ts";
import { toBase64 } from "../certificates/x509.ts";
import { FEATURES } from "../cli/features.ts";
import { installationOf, PROVED_ANNOTATION } from "../config/installation.ts";
import { launch, newLog } from "../dev/child.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { installBase } from "../dev/install/install.ts";
import { reservePort } from "../dev/ports.ts";
import { publishService } from "../dev/service/service.ts";
import { CLI } from "../dev/supervisor/processes.ts";
import { asPlainCall } from "../entries/plain-call.ts";
import { Election, LEASES } from "../kube/election.ts";
import { kinds } from "../kube/kinds.ts";
import { silentLogger } from "../support/log.ts";
import { aborted, DAY, MINUTE } from "../support/time.ts";
import { askReplicas } from "./audit/replicas.ts";
import { issueAuthority, issueLeaf } from "./certificates/issue.ts";
import { runController } from "./controller.ts";
import { writeContent } from "./registration/configurations.ts";
import { registrationDuty } from "./registration/duty.ts";
import { entryFor, sharedEntry, startScriptedReplica, SYSTEM_NAMESPACES } from "./testing/scripted-replica.ts";

let cluster, admin, controller;

beforeAll(async () => {
  cluster = await startControlPlane();
  admin = cluster.client;
  await installBase(admin, { gatewayCrds: false });
  controller = (await cluster.serviceAccount(CONTROLLER)).client;
});
afterAll(() => cluster?.stop());

describe("registration", () => {
  const NAME = { name: "gatehouse" };
  const [apples, pears] = [entryFor("apples"), entryFor("pears")];
  let leaf, caBundle, passes;

  beforeAll(async () => {
    const ca = await issueAuthority(Date.now(), DAY);
    leaf = await issueLeaf(ca, SERVER_NAME, Date.now(), DAY);
    caBundle = toBase64(ca.certificate.toString());
    const metadata = { namespace: SYSTEM_NAMESPACE, name: CA_SECRET };
    await admin.create(kinds.Secret, { metadata, data: { "ca.crt": caBundle } });
  });

  beforeEach(async () => {
    for (const kind of [kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration]) {
      await admin.delete(kind, NAME);
      await admin.apply(kind, { metadata: NAME }, "kubectl");
    }
  });

  const read = () => admin.get(kinds.ValidatingWebhookConfiguration, NAME);
  const webhooks = async () => (await read()).webhooks ?? [];
  const names = async () => (await webhooks()).map(({ name }) => name);
  const edit = (type, body) => admin.patch(kinds.ValidatingWebhookConfiguration, NAME, type, body);
  const publish = (...replicas) =>
    publishService(
      admin,
      8443,
      replicas.map((one) => ({ ...one, entries: undefined })),
    );

  async function register(...offers) {
    const replicas = await Promise.all(offers.map((entries, n) => startScriptedReplica(`pod-${n}`, leaf, entries)));
    await publish(...replicas);
    // Counts the passes that start, and the writes, by watching the calls of a real client.
    passes = { started: 0, writes: 0 };
    const client = Object.create(controller);
    client.send = (call) => {
      if (call.path.endsWith("mutatingwebhookconfigurations/gatehouse") && !call.method) passes.started++;
      if (call.method) passes.writes++;
      return controller.send(call);
    };
    inBackground(registrationDuty(contextFor(client)));
    return replicas;
  }

  /** Publishes the replicas, and returns once a whole pass has seen everything that the test has done so far. */
  async function settle(...replicas) {
    await publish(...replicas);
    const wanted = passes.started + 2;
    const nudge = async () => {
      const metadata = { annotations: { nudge: randomUUID() } };
      await admin.patch(kinds.Service, { namespace: SYSTEM_NAMESPACE, name: WEBHOOK }, "merge", { metadata });
      return passes.started;
    };
    await expect.poll(nudge).toBeGreaterThanOrEqual(wanted);
  }

  test("registers each phase in its own configuration, as advertised", async () => {
    await register([apples, entryFor("apples", { reinvocationPolicy: "IfNeeded" }, "mutate")]);
    const service = { namespace: SYSTEM_NAMESPACE, name: WEBHOOK, port: 8443, path: "/validate/apples" };
    await expect.poll(webhooks).toMatchObject([{ ...apples.webhook, clientConfig: { service, caBundle } }]);
    await expect
      .poll(async () => (await admin.get(kinds.MutatingWebhookConfiguration, NAME)).webhooks)
      .toMatchObject([{ reinvocationPolicy: "IfNeeded", clientConfig: { service: { path: "/mutate/apples" } } }]);
  });

  test("adds an entry only once every ready replica has answered its probe", async () => {
    const [older, newer] = await register([apples], [apples, pears]);
    await settle(older, newer);
    expect(await names()).toEqual([apples.name]);

    Object.assign(older, { entries: [apples, pears], broken: [pears.path] });
    await settle(older, newer);
    expect(await names()).toEqual([apples.name]);

    older.broken = [];
    await expect.poll(names).toEqual([apples.name, pears.name]);
  });

  test("removes an entry once no ready replica advertises it, and never in an outage", async () => {
    const [older, newer] = await register([apples, pears], [apples, pears]);
    await expect.poll(names).toHaveLength(2);

    newer.entries = [apples];
    await settle(older, newer);
    older.silent = true;
    await settle(older, newer);
    await settle({ ...older, ready: false }, { ...newer, ready: false });
    await settle();
    expect(await names()).toHaveLength(2);

    await publish({ ...older, ready: false }, newer);
    await expect.poll(names).toEqual([apples.name]);
  });

  test("changes an entry once in a rollout, when the replicas agree again", async () => {
    const changed = entryFor("apples", { failurePolicy: "Ignore" });
    const [a, b] = await register([apples], [apples]);
    await expect.poll(names).toHaveLength(1);

    a.entries = [changed];
    await settle(a, b);
    await settle(b, a);
    expect(passes.writes).toBe(1);

    b.entries = [changed];
    await settle(a, b);
    expect(await webhooks()).toMatchObject([{ failurePolicy: "Ignore" }]);
    expect(passes.writes).toBe(2);
  });

  test("repairs a wiped caBundle with no replica up, and other drift once one is", async () => {
    const [replica] = await register([apples]);
    await expect.poll(names).toHaveLength(1);
    const registered = await webhooks();

    await settle();
    await edit("json", [{ op: "remove", path: "/webhooks/0/clientConfig/caBundle" }]);
    await expect.poll(webhooks).toEqual(registered);

    await publish(replica);
    await edit("json", [
      { op: "replace", path: "/webhooks/0/failurePolicy", value: "Ignore" },
      { op: "replace", path: "/webhooks/0/clientConfig", value: { url: "https://127.0.0.1:1/" } },
    ]);
    await expect.poll(webhooks).toEqual(registered);
  });

  test("leaves a platform's additions alone, without a write, and keeps them through its own changes", async () => {
    const ours = { name: "ours", expression: "true" };
    const [replica] = await register([entryFor("apples", { matchConditions: [ours] })]);
    await expect.poll(names).toHaveLength(1);

    const expression = { key: "control-plane", operator: "DoesNotExist" };
    const objectSelector = { matchLabels: { managed: "no" } };
    const theirs = { name: "theirs", expression: "true" };
    await edit("json", [
      { op: "add", path: "/webhooks/0/namespaceSelector/matchExpressions/-", value: expression },
      { op: "add", path: "/webhooks/0/objectSelector", value: objectSelector },
      { op: "add", path: "/webhooks/0/matchConditions/-", value: theirs },
    ]);
    await settle(replica);
    expect(passes.writes).toBe(1);

    const exempt = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: [...SYSTEM_NAMESPACES, "legacy"] };
    replica.entries = [entryFor("apples", { namespaceSelector: { matchExpressions: [exempt] } })];
    await settle(replica);
    const namespaceSelector = { matchExpressions: [exempt, expression] };
    expect(await webhooks()).toMatchObject([{ namespaceSelector, objectSelector, matchConditions: [theirs] }]);
    await settle(replica);
    expect(passes.writes).toBe(2);
  });

  test.each([
    ["one field", ({ name }) => ({ name, objectSelector: { matchLabels: { managed: "no" } } })],
    ["every field", (webhook) => webhook],
  ])("removes an entry of which a second manager owns %s", async (_, share) => {
    const [replica] = await register([apples, pears]);
    await expect.poll(names).toHaveLength(2);
    await admin.apply(
      kinds.ValidatingWebhookConfiguration,
      { metadata: NAME, webhooks: (await webhooks()).map(share) },
      "other",
    );
    const [kept] = await webhooks();

    replica.entries = [apples];
    await settle(replica);
    expect(await webhooks()).toEqual([kept]);
    const { writes } = passes;
    await settle(replica);
    expect(passes.writes).toBe(writes);
  });

  const paths = async () => (await webhooks()).map(({ clientConfig }) => clientConfig.service.path).toSorted();
  const proved = async () => (await read()).metadata.annotations?.[PROVED_ANNOTATION];
  const events = async (reason) =>
    (await admin.list(kinds.Event, { fieldSelector: `reason=${reason}` })).map(({ message }) => message);
  const refusals = () => events("EntryRefused");
  const serving = (...rules) => ({
    ruleSet: rules.join(""),
    entries: [sharedEntry(rules, "figs")],
  });

  test.each([
    ["does not compile", "object.spec.(", "compilation failed"],
    ["is too long", `"${"a".repeat(100_000)}" == ""`, "exceeds limit"],
  ])("an entry whose condition %s becomes a plain call, and an Event says why", async (_, expression, reason) => {
    const [replica] = await register([]);
    const broken = sharedEntry(["a", "b"], "figs", { matchConditions: [{ name: "wanted", expression }] });
    await settle(Object.assign(replica, { ruleSet: "ab", entries: [broken, pears] }));
    expect(await paths()).toEqual([asPlainCall(broken).path, pears.path]);
    expect((await webhooks()).flatMap(({ matchConditions = [] }) => matchConditions)).toEqual([]);
    expect(await events("ConditionsRefused")).toContainEqual(expect.stringMatching(`shared.figs.*${reason}.*rule "a"`));
    expect(await proved()).toBe("ab");
  });

  test("entries that together would not fit in etcd give up conditions until they do", async () => {
    const matchConditions = [{ name: "long", expression: `"${"a".repeat(90_000)}" != ""` }];
    await register(Array.from({ length: 20 }, (_, n) => entryFor(`kind${n}s`, { matchConditions })));
    await expect.poll(names).toHaveLength(20);
    expect((await webhooks()).filter((webhook) => webhook.matchConditions)).toHaveLength(11);
  });

  test("an entry that the API server refuses for another reason stalls only its resource", async () => {
    const [replica] = await register([]);
    await settle(Object.assign(replica, serving("a", "b")));
    const [inService] = await webhooks();
    expect(await proved()).toBe("ab");

    const broken = sharedEntry(["a", "b", "c"], "figs", { timeoutSeconds: 31 });
    await settle(Object.assign(replica, { ruleSet: "abc", entries: [broken, pears] }));
    expect(await webhooks()).toMatchObject([{ name: pears.name }, inService]);
    expect(await refusals()).toEqual([expect.stringMatching(/rule "c" and .* shared\.figs.*timeoutSeconds/)]);
    expect(await proved()).toBe("ab");
  });

  test("refuses a dangerous entry whatever a replica says, and keeps the one in service", async () => {
    const [replica] = await register([apples]);
    await expect.poll(names).toHaveLength(1);
    const [inService] = await webhooks();

    const rules = [{ ...apples.webhook.rules[0], resources: ["*"] }];
    replica.entries = [entryFor("apples", { rules }), pears];
    await settle(replica);
    expect(await webhooks()).toMatchObject([inService, { name: pears.name }]);
    expect(await refusals()).toContainEqual(expect.stringMatching(/rule "apples".*has a wildcard/));
  });

  test("records a rule set once all of it is proved, and then a degraded rule does not stall it", async () => {
    const [first, second] = await register([], []);
    const { path } = sharedEntry(["a", "b"], "figs");
    const degraded = { broken: [path], degraded: [{ rule: "b", reason: "its lookups are stale" }] };
    Object.assign(first, serving("a", "b"));
    Object.assign(second, serving("a", "b"), degraded);
    await settle(first, second);
    expect(await paths()).toEqual([]);
    expect(await proved()).not.toBe("ab");

    second.broken = [];
    await expect.poll(proved).toBe("ab");
    await settle();
    Object.assign(second, degraded);
    await edit("merge", { webhooks: [] });
    await publish(first, second);
    await expect.poll(paths).toEqual([path]);

    Object.assign(first, serving("a"));
    await settle(first, second);
    expect(await proved()).toBe("ab");
  });

  test("keeps a rule's own selector, and drops an expression that it no longer has", async () => {
    const [exempt] = apples.webhook.namespaceSelector.matchExpressions;
    const ours = { key: "env", operator: "In", values: ["production"] };
    const theirs = { key: "control-plane", operator: "DoesNotExist" };
    const expressions = async () => (await webhooks())[0]?.namespaceSelector.matchExpressions;
    const [replica] = await register([entryFor("apples", { namespaceSelector: { matchExpressions: [exempt, ours] } })]);
    await expect.poll(expressions).toEqual([exempt, ours]);

    await edit("json", [{ op: "add", path: "/webhooks/0/namespaceSelector/matchExpressions/-", value: theirs }]);
    replica.entries = [apples];
    await settle(replica);
    expect(await expressions()).toEqual([exempt, theirs]);
  });

  test("an audit in mid-rollout keeps to the replicas of one rule set", async () => {
    const secret = { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET };
    await admin.create(kinds.Secret, { metadata: secret, data: { "ca.crt": caBundle } });
    onTestFinished(() => admin.delete(kinds.Secret, secret));
    const [older, newer] = await register([], []);
    newer.ruleSet = "newer";
    const ask = askReplicas(controller, installationOf(), testSignal());
    for (let call = 0; call < 4; call++) expect(await ask({})).toMatchObject({ ruleSet: older.ruleSet });
  });

  test("the emergency switch holds until its annotation is removed", async () => {
    const [replica] = await register([apples]);
    await expect.poll(names).toHaveLength(1);

    await edit("merge", { metadata: { annotations: { [DISABLED_ANNOTATION]: "true" } }, webhooks: [] });
    await settle(replica);
    expect(await names()).toEqual([]);

    await edit("merge", { metadata: { annotations: { [DISABLED_ANNOTATION]: null } } });
    await expect.poll(names).toEqual([apples.name]);
  });

  test("a write that was under way undoes neither the switch nor a deletion, even with the right to create", async () => {
    const [replica] = await register([apples]);
    await expect.poll(names).toHaveLength(1);
    const object = await read();
    const lateWrite = () => writeContent(admin, object, { webhooks: object.webhooks });

    await edit("merge", { metadata: { annotations: { [DISABLED_ANNOTATION]: "true" } }, webhooks: [] });
    await expect(lateWrite()).rejects.toMatchObject({ status: 409 });

    await admin.delete(kinds.ValidatingWebhookConfiguration, NAME);
    await expect(lateWrite()).rejects.toMatchObject({ status: 409 });
    await settle(replica);
    expect(await read()).toBeUndefined();
  });
});

describe("leadership", () => {
  const LEASE = { namespace: SYSTEM_NAMESPACE, name: CONTROLLER };
  // Far beyond the test's own timeout, so that only a watch or a release can explain a takeover.
  const SLOW_TIMINGS = { leaseDuration: 60 * MINUTE, renewDeadline: 40 * MINUTE, retryPeriod: 10 * MINUTE };
  const QUICK_RETRY = { ...SLOW_TIMINGS, retryPeriod: 50 };

  beforeEach(() => admin.delete(LEASES, LEASE));

  const spec = async () => (await admin.get(LEASES, LEASE))?.spec;

  function campaign(identity, timings) {
    const { credentials } = controller;
    const terms = [];
    const lead = (term) => (terms.push(term), aborted(term));
    const election = new Election({ credentials, lease: LEASE, identity, log: silentLogger(), timings, lead });
    const stop = inBackground((signal) => election.run(signal));
    return { stop, terms, leading: () => terms.some((term) => !term.aborted) };
  }

  test("one of several leads, and hands over when it stops", async () => {
    const candidates = ["a", "b", "c"].map((identity) => campaign(identity, SLOW_TIMINGS));
    const leaders = () => candidates.filter(({ leading }) => leading());
    for (const leaseTransitions of [0, 1, 2]) {
      await expect.poll(leaders).toHaveLength(1);
      expect(await spec()).toMatchObject({ leaseTransitions, leaseDurationSeconds: 3600 });
      await leaders()[0].stop();
    }
    expect(candidates.map(({ terms }) => terms.length)).toEqual([1, 1, 1]);
    expect(await spec()).toMatchObject({ holderIdentity: "" });
  });

  test("a dead holder's Lease expires by the local clock, whatever its timestamps say", async () => {
    const renewTime = "2999-01-01T00:00:00.000000Z";
    await admin.create(LEASES, {
      metadata: LEASE,
      spec: { holderIdentity: "dead", leaseDurationSeconds: 1, renewTime },
    });
    const startedAt = performance.now();
    await expect.poll(campaign("a", SLOW_TIMINGS).leading).toBe(true);
    expect(performance.now() - startedAt).toBeGreaterThanOrEqual(1000);
  });

  test("a leader that finds another holder stops its work, and campaigns again", async () => {
    const { terms, leading } = campaign("a", QUICK_RETRY);
    await expect.poll(leading).toBe(true);
    await admin.patch(LEASES, LEASE, "merge", { spec: { holderIdentity: "other" } });
    await expect.poll(leading).toBe(false);
    await admin.patch(LEASES, LEASE, "merge", { spec: { holderIdentity: "" } });
    await expect.poll(leading).toBe(true);
    expect(terms).toHaveLength(2);
  });

  test("stopping does not release a Lease that another has taken", async () => {
    const { stop, leading } = campaign("a", SLOW_TIMINGS);
    await expect.poll(leading).toBe(true);
    await admin.patch(LEASES, LEASE, "merge", { spec: { holderIdentity: "other" } });
    await stop();
    expect(await spec()).toMatchObject({ holderIdentity: "other" });
  });

  test("a leader that cannot renew stops its work, and leads again once it can", async () => {
    const { leading } = campaign("a", { leaseDuration: 3000, renewDeadline: 1500, retryPeriod: 50 });
    await expect.poll(leading).toBe(true);
    const removed = await cluster.kubectl(["-n", SYSTEM_NAMESPACE, "delete", "rolebinding", CONTROLLER]);
    expect(removed.code).toBe(0);
    await expect.poll(leading).toBe(false);
    await installBase(admin, { gatewayCrds: false });
    await expect.poll(leading).toBe(true);
  });

  test("of two controllers with one name, one leads, and only it reports expiry", async () => {
    const controllers = [contextFor(controller), contextFor(controller)].map((context) => ({
      stop: inBackground((signal) => runController(context, FEATURES, signal, SLOW_TIMINGS)),
      async role() {
        const metrics = await context.registry.metrics();
        const reports = /^gatehouse_certificate_expiry_timestamp_seconds{certificate="leaf"} \d+$/m.test(metrics);
        return `leader=${/^gatehouse_leader (\d)$/m.exec(metrics)[1]} expiry=${reports}`;
      },
    }));
    const roles = () => Promise.all(controllers.map((one) => one.role()));
    const [LEADER, FOLLOWER] = ["leader=1 expiry=true", "leader=0 expiry=false"];
    await expect.poll(async () => (await roles()).toSorted()).toEqual([FOLLOWER, LEADER]);

    const before = await roles();
    await controllers[before.indexOf(LEADER)].stop();
    await expect.poll(roles).toEqual(before.toReversed());
  });

  test("a follower keeps up with the Domains, and decides them as leader without listing any", async () => {
    const first = campaign("a", SLOW_TIMINGS);
    await expect.poll(first.leading).toBe(true);
    const client = new LaggingClient(controller.credentials);
    onTestFinished(() => client.close());
    inBackground((signal) => runController(contextFor(client), FEATURES, signal, SLOW_TIMINGS));
    const lists = () => client.lists.filter((path) => /\/domain(claim)?s$/.test(path));
    await expect.poll(lists).toHaveLength(2);

    const tenant = await Tenant.create(admin, "early");
    await tenant.claim("early.example");
    expect(client.writes).toEqual([]);
    await first.stop();
    await tenant.until("early.example", "Granted");
    expect(lists()).toHaveLength(2);
  });
});

describe("other installations", () => {
  /** Runs the controller command on IPv6, with one replica that serves one entry. */
  async function install(settings, plural) {
    const installation = installationOf(settings);
    const { name, namespace, webhook, leafSecret } = installation;
    await admin.apply(kinds.Namespace, { metadata: { name: namespace } }, "test");
    await admin.create(kinds.ValidatingWebhookConfiguration, { metadata: { name } });

    const [config, port] = [join(cluster.dir, `${name}.json`), await reservePort(testSignal())];
    await writeFile(config, JSON.stringify({ installation: settings, domains: { enabled: false } }));
    const flags = [`--config=${config}`, `--kubeconfig=${cluster.kubeconfig}`, "--host=::1", `--metrics-port=${port}`];
    const log = newLog(cluster.dir, name);
    const child = launch({ name, command: process.execPath, args: [CLI, "controller", ...flags], env: {}, log });
    onTestFinished(() => child.stop());

    const secret = () => admin.get(kinds.Secret, { namespace, name: leafSecret });
    await expect.poll(secret).toBeDefined();
    const { data } = await secret();
    const exempt = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["kube-system", namespace] };
    const entry = entryFor(plural, { namespaceSelector: { matchExpressions: [exempt] } });
    const leaf = { certificate: atob(data["tls.crt"]), key: atob(data["tls.key"]) };
    const replica = await startScriptedReplica("pod", leaf, [entry], "::1");
    await admin.create(kinds.Service, {
      metadata: { namespace, name: webhook, annotations: { [REPLICAS_ANNOTATION]: JSON.stringify([replica]) } },
      spec: { type: "ExternalName", externalName: "localhost" },
    });

    const webhooks = async () => (await admin.get(kinds.ValidatingWebhookConfiguration, { name })).webhooks;
    const clientConfig = { service: { namespace, name: webhook }, caBundle: data["ca.crt"] };
    return {
      stop: () => child.stop(MINUTE),
      isRegistered: () => expect.poll(webhooks).toMatchObject([{ name: entry.name, clientConfig }]),
      leader: async () => (await admin.get(LEASES, { namespace, name: installation.controller })).spec.holderIdentity,
      metrics: async () => (await fetch(`http://[::1]:${port}/metrics`)).text(),
    };
  }

  test("two share a namespace under any names, on IPv6, and touch nothing but their own", async () => {
    const reads = [
      () => admin.get(kinds.ValidatingWebhookConfiguration, { name: "gatehouse" }),
      () => admin.list(kinds.Secret, { namespace: SYSTEM_NAMESPACE }),
      () => admin.list(LEASES, { namespace: SYSTEM_NAMESPACE }),
    ];
    const defaults = () => Promise.all(reads.map((read) => read()));
    const before = await defaults();
    const [guard, longest] = await Promise.all([
      install({ name: "guard", namespace: "platform" }, "apples"),
      install({ name: "g".repeat(52), namespace: "platform" }, "pears"),
    ]);
    for (const one of [guard, longest]) {
      await one.isRegistered();
      expect(await one.metrics()).toContain("\ngatehouse_leader 1");
    }

    const leader = await guard.leader();
    await longest.stop();
    expect([await guard.leader(), await longest.leader()]).toEqual([leader, ""]);
    await guard.isRegistered();
    expect(await defaults()).toEqual(before);
  });
});

import { setMaxListeners } from "node:events";
import fc from "fast-check";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { contextFor } from "../../test/duties.ts";
import { dryRunOn, verdictOf, whileWriting } from "../../test/load/writers.ts";
import { CA_SECRET, CONFIGURATION, CONTROLLER, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { sumOf } from "../../test/review-fixtures.ts";
import { registrationDuty } from "../controller/registration/duty.ts";
import { install } from "../dev/install/install.ts";
import { LOOPBACK } from "../dev/ports.ts";
import { startForwarder } from "../dev/service/forwarder.ts";
import { publishService } from "../dev/service/service.ts";
import { waitForAdmission } from "../gate/gate.ts";
import { LEASES } from "../kube/election.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { pause } from "../support/time.ts";
import { useCluster } from "./testing/cluster.ts";
import { configMapRules, RULE_LABEL } from "./testing/config-map-rules.ts";
import { startReplica } from "./testing/replica.ts";

const EVERYTHING = { resource: resource("*/*", "*", { plural: "*", clusterScoped: true }) };
const SECRETS = { resource: kinds.Secret };

const cluster = useCluster();
const stopping = new AbortController();
setMaxListeners(0, stopping.signal);
let client, replicas, leading;
let inForce = new Map();
let generation = 0;
/** What the second replica waits for before it takes a change. */
let lag = async () => {};

const startWith = (feature) => startReplica({ client, ca: cluster.pem.ca, features: [feature] });

beforeAll(async () => {
  ({ client } = cluster.plane);
  const metadata = { namespace: SYSTEM_NAMESPACE, name: CA_SECRET };
  await client.create(kinds.Secret, { metadata, data: { "ca.crt": btoa(cluster.pem.ca) } });
  replicas = await Promise.all([configMapRules(), configMapRules(() => lag())].map(startWith));
  await vi.waitUntil(() => replicas.every((replica) => replica.unreadyReasons().length === 0), 60_000);
  const forwarder = await startForwarder(() => replicas.map(({ port }) => port), stopping.signal);
  const endpoints = replicas.map(({ port }, n) => ({
    name: `r${n}`,
    host: LOOPBACK,
    port,
    ready: true,
    terminating: false,
  }));
  await publishService(client, forwarder, endpoints);
  const controller = (await cluster.plane.serviceAccount(CONTROLLER)).client;
  leading = registrationDuty(contextFor(controller), ({ generations }) => (inForce = generations))(stopping.signal);
});

afterEach(async () => {
  lag = async () => {};
  for (const { metadata } of await client.list(kinds.ConfigMap, { labelSelector: RULE_LABEL }))
    await remove(metadata.name);
  await expect.poll(() => inForce.size).toBe(0);
});

afterAll(async () => {
  stopping.abort();
  await Promise.all([leading, ...replicas.map((replica) => replica.stop())]);
});

/** Stores a rule, and gives the way to ask whether the leader has found it in force. */
async function store(name, spec) {
  const own = ++generation;
  const metadata = { namespace: SYSTEM_NAMESPACE, name, labels: { [RULE_LABEL]: "true" } };
  await client.apply(
    kinds.ConfigMap,
    { metadata, data: { spec: JSON.stringify({ ...spec, generation: own }) } },
    "test",
  );
  return () => inForce.get(`${SYSTEM_NAMESPACE}/${name}`) === own;
}
const until = (condition) => expect.poll(condition, { interval: 2 }).toBe(true);
const enforce = async (name, spec) => until(await store(name, spec));
const remove = (name) => client.delete(kinds.ConfigMap, { namespace: SYSTEM_NAMESPACE, name });

function send(kind, label, { namespace = "team-a", ...fields } = {}) {
  const metadata = { name: "one", labels: label && { [label]: "true" }, ...(kind.namespaced && { namespace }) };
  return dryRunOn(client, kind, { metadata, ...fields });
}
const verdict = async (...write) => verdictOf(await send(...write));

test("a rule is in force only once every replica runs it, and then no write slips past it", async () => {
  const held = resolvers();
  lag = () => held.promise;
  onTestFinished(held.resolve);
  const isInForce = await store("red", { match: [SECRETS], forbids: "red" });
  // The leader registers it for the first replica, and does not wait for the second.
  await expect.poll(entryNames).toContain("secrets.shared.validate.gatehouse.dev");
  expect(isInForce()).toBe(false);
  held.resolve();
  await until(isInForce);

  for (let round = 0; round < 20; round++) {
    const kind = round % 2 ? kinds.Secret : kinds.ServiceAccount;
    await enforce("red", { match: [{ resource: kind }], forbids: `red-${round}` });
    const verdicts = await Promise.all(Array.from({ length: 4 }, () => verdict(kind, `red-${round}`)));
    expect(verdicts).toEqual(Array(4).fill("refused"));
  }
  await waitForAdmission({ client, timeout: 60_000 });
});

async function entryNames() {
  const { webhooks = [] } = await client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION });
  return webhooks.map(({ name }) => name);
}

const CHANGES = Number(process.env.RULE_CHANGES ?? 150);

test(`${CHANGES} changes fail no other write, and never admit one that every version refuses`, async () => {
  const forms = fc.record({
    match: fc.constantFrom([SECRETS], [SECRETS, { resource: kinds.Service }], [EVERYTHING]),
    onError: fc.constantFrom("refuse", "admit"),
    skipIf: fc.constantFrom(undefined, "!object.metadata.?labels.red.hasValue()"),
    unless: fc.constantFrom(undefined, undefined, kinds.LimitRange, kinds.ResourceQuota),
    neighbour: fc.constantFrom(undefined, undefined, undefined, "enforce", "warn", "off"),
    isAwaited: fc.boolean(),
    lag: fc.nat(30),
  });
  const writes = [
    { name: "a red Secret", send: () => send(kinds.Secret, "red"), expected: ["refused"] },
    { name: "a Secret", send: () => send(kinds.Secret), expected: ["admitted"] },
    { name: "a ConfigMap", send: () => send(kinds.ConfigMap), expected: ["admitted"] },
  ];
  await enforce("red", { match: [SECRETS], forbids: "red" });

  const tally = await whileWriting(
    writes,
    async () => {
      for (const [index, { neighbour, isAwaited, lag: ms, ...form }] of fc
        .sample(forms, { seed: 1, numRuns: CHANGES })
        .entries()) {
        lag = () => pause(ms);
        const isInForce = await (neighbour
          ? store("blue", { ...form, mode: neighbour, forbids: "blue" })
          : store("red", { ...form, forbids: "red" }));
        if (isAwaited || index === CHANGES - 1) await until(isInForce);
      }
    },
    { writers: 3 },
  );
  expect(tally.failures).toEqual([]);
  expect(tally.refused).toBeGreaterThan(CHANGES / 2);
}, 600_000);

test("a wildcard follows new kinds, and spares what a cluster needs", async () => {
  await enforce("red", { match: [EVERYTHING], forbids: "red" });
  const names = { kind: "Fig", plural: "figs" };
  const schema = { openAPIV3Schema: { type: "object" } };
  const spec = {
    group: "example.test",
    scope: "Namespaced",
    names,
    versions: [{ name: "v1", served: true, storage: true, schema }],
  };
  await install(client, [
    {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "figs.example.test" },
      spec,
    },
  ]);

  const fig = { apiVersion: "example.test/v1", kind: "Fig" };
  const reply = () => send(resource(fig.apiVersion, fig.kind), "red", fig);
  await expect.poll(async () => (await reply()).body.message).toContain("This Fig is red.");
  expect(await verdict(kinds.Namespace, "red")).toBe("refused");
  expect(await verdict(LEASES, "red")).toBe("admitted");
  expect(await verdict(kinds.Event, "red", { involvedObject: { namespace: "team-a" } })).toBe("admitted");
  expect(await verdict(kinds.Secret, "red", { namespace: "kube-system" })).toBe("admitted");
  // They are spared by the API server, so they need no replica.
  const calls = () => sumOf(client, "apiserver_admission_webhook_request_total", 'name="wildcard.shared.validate');
  const before = await calls();
  await send(LEASES, "red");
  expect([before > 0, await calls()]).toEqual([true, before]);
});

test("mutators run once, in the order of their objects", async () => {
  const trail = async () => (await send(kinds.Secret)).body.metadata.annotations?.trail;
  await enforce("a", { match: [SECRETS], appends: "a" });
  await enforce("b", { match: [SECRETS], appends: "b" });
  expect(await trail()).toBe("ab");
});

test("a lookup is cached from before its rule serves until the rule has gone", async () => {
  const watches = () => sumOf(client, "apiserver_longrunning_requests", 'resource="podtemplates"', 'verb="WATCH"');
  const containers = [{ name: "app", image: "app" }];
  await client.create(kinds.PodTemplate, {
    metadata: { namespace: "team-b", name: "t" },
    template: { spec: { containers } },
  });
  expect(await watches()).toBe(0);

  await enforce("red", { match: [SECRETS], forbids: "red", unless: kinds.PodTemplate });
  expect(await verdict(kinds.Secret, "red")).toBe("refused");
  expect(await verdict(kinds.Secret, "red", { namespace: "team-b" })).toBe("admitted");
  await expect.poll(watches).toBe(2);
  await remove("red");
  await expect.poll(watches, { interval: 500 }).toBe(0);
});

test("a replica that starts is ready only with the rules loaded", async () => {
  await enforce("red", { match: [SECRETS], forbids: "red" });
  const held = resolvers();
  const replica = await startWith(configMapRules(() => held.promise));
  onTestFinished(replica.stop);
  await expect.poll(() => replica.unreadyReasons()).toEqual(["the caches have not loaded"]);
  await expect.poll(() => replica.metric("gatehouse_cache_age_seconds")).toBeLessThan(60);
  expect(replica.unreadyReasons()).toEqual(["the caches have not loaded"]);
  held.resolve();
  await expect.poll(() => replica.unreadyReasons()).toEqual([]);
});

function resolvers() {
  const held = {};
  held.promise = new Promise((resolve) => (held.resolve = resolve));
  return held;
}

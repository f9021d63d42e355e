// The leader's duty alone, with an administrator's rights. Nothing checks a policy here when it is applied.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { SYSTEM_NAMESPACE } from "../../../test/names.ts";
import { matching } from "../../../test/policies/cluster.ts";
import {
  classic,
  createNamespaces,
  DENY_ALL,
  forNamespaces,
  kindOfPolicy,
  kitFor,
  kitIn,
  namesOf,
  onKind,
  PULL_SECRET,
  starterKit,
} from "../../../test/policies/generation.ts";
import { serve } from "../../../test/serve.ts";
import { startControlPlane } from "../../dev/control-plane/control-plane.ts";
import { installBase } from "../../dev/install/install.ts";
import { kinds } from "../../kube/kinds.ts";
import { GLOBAL_ENTRIES } from "../policies/kinds.ts";
import { startLeader } from "./testing/leader.ts";

const { ConfigMap, Namespace, NetworkPolicy, ResourceQuota, Secret } = kinds;
const BASE = { gatewayCrds: false, components: ["policy-crds"] };

let plane, client;

beforeAll(async () => {
  plane = await startControlPlane();
  ({ client } = plane);
  await installBase(client, BASE);
  await client.create(Secret, PULL_SECRET);
});

afterAll(() => plane?.stop());

const ref = (key) => ({ namespace: key.includes("/") ? key.split("/")[0] : undefined, name: key.split("/").at(-1) });
const get = (kind, key) => client.get(kind, ref(key));
const edit = (kind, key, patch) => client.patch(kind, ref(key), "merge", patch);
const put = (kind, key, { labels, ...content } = {}) =>
  client.create(kind, { metadata: { ...ref(key), labels }, ...content });
const remove = (kind, key) => client.delete(kind, ref(key));
const soon = (kind, key) => expect.poll(() => get(kind, key));
const made = async (kind, key) => (await soon(kind, key).toBeDefined(), get(kind, key));
const eventsOn = async (name) =>
  (await client.list(kinds.Event, { fieldSelector: `involvedObject.name=${name}` }))
    .map((it) => `${it.reason}: ${it.message}`)
    .join("\n");

async function store(policy) {
  onTestFinished(() => client.delete(kindOfPolicy(policy), policy.metadata));
  return client.apply(kindOfPolicy(policy), policy, "test");
}

async function run(leader, policy) {
  const stored = await store(policy);
  await expect.poll(() => leader.runs(stored)).toEqual({ generation: stored.metadata.generation });
  return stored;
}

const settings = (data, more = {}) => ({
  kind: "ConfigMap",
  name: "settings",
  synchronize: true,
  data: { data },
  ...more,
});

const cel = (kind, name, spec, namespace?) => ({
  apiVersion: "policies.kyverno.io/v1",
  kind,
  metadata: { name, namespace },
  spec,
});

/** For each ConfigMap with the label, a synchronized Secret beside it. */
const beside = (label, generate = {}) => ({
  match: onKind("ConfigMap", { selector: { matchLabels: { [label]: "yes" } } }),
  generate: {
    apiVersion: "v1",
    kind: "Secret",
    name: "{{request.object.metadata.name}}",
    namespace: "{{request.namespace}}",
    synchronize: true,
    data: { stringData: { from: "{{request.object.data.value || ''}}" } },
    ...generate,
  },
});

describe("generating", () => {
  test("each new namespace gets exactly its objects through five crashes and a restart, and older ones get none", async () => {
    let leader = startLeader(client);
    await createNamespaces(client, namesOf("a-old-", 3));
    await run(leader, starterKit("a-"));
    const names = namesOf("a-new-", 60);
    for (let round = 0; round < 6; round++) {
      const creating = createNamespaces(client, names.slice(10 * round, 10 * round + 10));
      if (round === 5) await plane.apiServer.restart();
      else {
        await expect.poll(() => leader.writes.some((write) => write.includes("a-new-"))).toBe(true);
        await leader.kill();
        await creating;
        leader = startLeader(client);
      }
      await creating;
    }
    await expect.poll(() => kitIn(client, "a-")).toEqual(kitFor(names));

    await edit(Namespace, "a-old-0", { metadata: { labels: { written: "now" } } });
    await expect.poll(() => kitIn(client, "a-old-")).toEqual(kitFor(["a-old-0"]));
  });

  test("synchronized objects heal and follow their source in place, and what is made once stays deleted", async () => {
    let leader = startLeader(client);
    await run(leader, starterKit("b-"));
    await createNamespaces(client, ["b-1", "b-2"]);
    await expect.poll(() => kitIn(client, "b-")).toEqual(kitFor(["b-1", "b-2"]));
    const copies = [await get(Secret, "b-1/pull"), await get(Secret, "b-2/pull")];

    await remove(ResourceQuota, "b-1/quota");
    await remove(NetworkPolicy, "b-1/deny");
    await edit(NetworkPolicy, "b-2/deny", {
      metadata: { labels: null, annotations: { mine: "stays" } },
      spec: { ingress: [{}] },
    });
    await edit(Secret, "default/pull", { data: { token: "dHdv" } });
    await made(NetworkPolicy, "b-1/deny");
    await expect.poll(async () => (await get(NetworkPolicy, "b-2/deny")).spec).toEqual(DENY_ALL.spec);
    expect((await get(NetworkPolicy, "b-2/deny")).metadata.annotations.mine).toBe("stays");
    for (const { metadata } of copies) {
      await soon(Secret, `${metadata.namespace}/pull`).toMatchObject({
        metadata: { uid: metadata.uid },
        data: { token: "dHdv" },
      });
    }

    await leader.stop();
    await edit(Namespace, "b-1", { metadata: { labels: { written: "again" } } });
    await remove(Secret, "b-1/pull");
    leader = startLeader(client);
    await createNamespaces(client, ["b-3"]);
    await expect
      .poll(() => kitIn(client, "b-"))
      .toEqual(kitFor(["b-1", "b-2", "b-3"]).filter((one) => one !== "ResourceQuota b-1/quota"));
  });

  test("a new leader writes nothing where nothing has changed, even for a rule with random values", async () => {
    let leader = startLeader(client);
    const rules = [
      forNamespaces("c-", settings({ salt: "{{ random('[a-z]{12}') }}" })),
      ...starterKit("c-").spec.rules.map(({ match, generate }) => ({ match, generate })),
    ];
    const policy = await run(leader, classic("calm", rules));
    await createNamespaces(client, ["c-1", "c-2"]);
    await expect.poll(() => kitIn(client, "c-")).toEqual(kitFor(["c-1", "c-2"]));
    await made(ConfigMap, "c-2/settings");
    await expect.poll(() => eventsOn("calm")).toMatch(/Generated: Generated \w+ c-\d\/\w+ and \d more/);
    await leader.stop();

    leader = startLeader(client);
    await expect.poll(() => leader.runs(policy)).toBeDefined();
    // Each rule takes its triggers in order, so the old ones are done once this one is.
    await createNamespaces(client, ["c-3"]);
    await expect.poll(() => kitIn(client, "c-3")).toEqual(kitFor(["c-3"]));
    await made(ConfigMap, "c-3/settings");
    expect(leader.writes.filter((write) => /c-[12]|DELETE/.test(write))).toEqual([]);
    await expect.poll(() => eventsOn("calm")).toMatch(/c-3/);
    await leader.stop();

    leader = startLeader(client);
    await expect.poll(() => leader.runs(policy)).toBeDefined();
    await expect.poll(() => leader.reads.filter((path) => path === "/apis").length).toBeGreaterThan(3);
    expect(leader.writes).toEqual([]);
  });

  test("objects go with their trigger, their match, their source and their policy, and with nothing else", async () => {
    const leader = startLeader(client);
    await createNamespaces(client, ["d", "d-sources"]);
    const clones = {
      kind: undefined,
      name: undefined,
      data: undefined,
      cloneList: { namespace: "d-sources", kinds: ["v1/Secret"] },
    };
    const orphans = { name: "orphan", orphanDownstreamOnPolicyDelete: true };
    for (const name of ["kept", "withdrawn"]) await put(Secret, `d-sources/${name}`);
    const policy = await run(
      leader,
      classic("follows", [beside("d"), beside("d-more", orphans), beside("d-more", clones)]),
    );
    for (const name of ["deleted", "unlabelled", "stays"]) await put(ConfigMap, `d/${name}`, { labels: { d: "yes" } });
    await put(ConfigMap, "d/more", { labels: { "d-more": "yes" } });
    const secrets = () =>
      expect.poll(async () => (await client.list(Secret, { namespace: "d" })).map((it) => it.metadata.name));
    await secrets().toEqual(["deleted", "kept", "orphan", "stays", "unlabelled", "withdrawn"]);
    const { labels, annotations } = (await get(Secret, "d/deleted")).metadata;
    await client.create(Secret, { metadata: { ...ref("d/users-copy"), labels, annotations } });

    await remove(ConfigMap, "d/deleted");
    await edit(ConfigMap, "d/unlabelled", { metadata: { labels: null } });
    await remove(Secret, "d-sources/withdrawn");
    await secrets().toEqual(["kept", "orphan", "stays", "users-copy"]);

    await leader.stop();
    await client.delete(kindOfPolicy(policy), { name: "follows" });
    startLeader(client);
    const records = async () => JSON.stringify(await client.list(ConfigMap, { namespace: SYSTEM_NAMESPACE }));
    await expect.poll(records).not.toContain("follows");
    await secrets().toEqual(["kept", "orphan", "users-copy"]);
  });

  test("a GeneratingPolicy takes in existing triggers, and an apply keeps what others add and drops what it no longer sets", async () => {
    await createNamespaces(client, ["e-old", "e-taken"]);
    await put(ConfigMap, "e-taken/settings", { data: { users: "own" } });
    const leader = startLeader(client);
    const making = (data) =>
      cel("GeneratingPolicy", "applied", {
        useServerSideApply: true,
        evaluation: { generateExisting: { enabled: true }, synchronize: { enabled: true } },
        matchConstraints: matching(["namespaces"]),
        matchConditions: [{ name: "ours", expression: "object.metadata.name.startsWith('e-')" }],
        generate: [
          {
            template: {
              interpolate: "cel",
              value: `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: (( object.metadata.name ))}, data: ${data}}`,
            },
          },
        ],
      });
    await run(leader, making("{first: a}"));
    await made(ConfigMap, "e-old/settings");
    await edit(ConfigMap, "e-old/settings", { data: { added: "b" } });
    await run(leader, making("{second: c}"));
    await expect.poll(async () => (await get(ConfigMap, "e-old/settings")).data).toEqual({ added: "b", second: "c" });
    await expect.poll(() => eventsOn("applied")).toContain("NameTaken: ConfigMap e-taken/settings");
    expect((await get(ConfigMap, "e-taken/settings")).data).toEqual({ users: "own" });
  });

  test("what Kyverno generated is taken over with its UID, and a user's own object is left alone", async () => {
    await createNamespaces(client, ["f-kyverno"]);
    const labels = {
      "app.kubernetes.io/managed-by": "kyverno",
      "generate.kyverno.io/policy-name": "handed-over",
      "generate.kyverno.io/policy-namespace": "",
      "generate.kyverno.io/rule-name": "rule-0",
      "generate.kyverno.io/trigger-uid": (await get(Namespace, "f-kyverno")).metadata.uid,
    };
    const { uid } = (await put(ConfigMap, "f-kyverno/settings", { labels, data: { by: "kyverno" } })).metadata;
    await store(classic("handed-over", [forNamespaces("f-", settings({ by: "policy" }))]));
    await createNamespaces(client, ["f-user"]);
    const own = await put(ConfigMap, "f-user/settings", { data: { by: "user" } });

    startLeader(client);
    await soon(ConfigMap, "f-kyverno/settings").toMatchObject({ metadata: { uid }, data: { by: "policy" } });
    await expect.poll(() => eventsOn("handed-over")).toContain("NameTaken: ConfigMap f-user/settings");
    await client.delete(kindOfPolicy(classic("", [])), { name: "handed-over" });
    await soon(ConfigMap, "f-kyverno/settings").toBeUndefined();
    expect(await get(ConfigMap, "f-user/settings")).toEqual(own);
  });
});

describe("nothing is deleted or overwritten", () => {
  const harmBy = (leader, namespace) =>
    leader.writes.filter((write) => !write.startsWith("POST") && write.includes(`/${namespace}/`));

  async function settled(namespace, rule = beside(namespace)) {
    const leader = startLeader(client);
    await createNamespaces(client, [namespace]);
    const policy = await run(leader, classic(namespace, [rule]));
    await put(ConfigMap, `${namespace}/one`, { labels: { [namespace]: "yes" }, data: { value: "a" } });
    await made(Secret, `${namespace}/one`);
    return { leader, policy };
  }

  test("while triggers, sources or policies cannot be listed", async () => {
    await createNamespaces(client, ["g-sources"]);
    await put(Secret, "g-sources/one");
    const cloneList = { namespace: "g-sources", kinds: ["v1/Secret"] };
    const { leader: first } = await settled(
      "g",
      beside("g", { kind: undefined, name: undefined, data: undefined, cloneList }),
    );
    await first.stop();
    for (const cut of [
      "/api/v1/configmaps",
      "/api/v1/namespaces/g-sources/secrets",
      "/apis/kyverno.io/v1/clusterpolicies",
    ]) {
      const leader = startLeader(client, { fails: ({ path }) => path === cut });
      await expect.poll(() => leader.failed.length).toBeGreaterThan(2);
      await leader.stop();
      expect(harmBy(leader, "g")).toEqual([]);
    }
  });

  test("on the word of a cache that lags", async () => {
    const { leader, policy } = await settled("h");
    const confirmations = (path) => leader.reads.filter((one) => one.endsWith(path)).length;

    // The cache sees the label go, and not that it is back.
    leader.fails = ({ path }) => path.endsWith("/h/configmaps/one");
    await edit(ConfigMap, "h/one", { metadata: { labels: null } });
    await expect.poll(() => leader.failed.length).toBeGreaterThan(0);
    leader.lags = (path) => path.endsWith("/configmaps");
    await edit(ConfigMap, "h/one", { metadata: { labels: { h: "yes" } } });
    leader.fails = () => false;
    await expect.poll(() => confirmations("/h/configmaps/one")).toBeGreaterThan(2);
    expect(harmBy(leader, "h")).toEqual([]);
    leader.catchUp();

    // The cache still has the policy that synchronizes.
    leader.lags = (path) => path.endsWith("/clusterpolicies");
    await store(classic("h", [beside("h", { synchronize: false })]));
    const before = confirmations(`/clusterpolicies/${policy.metadata.name}`);
    await edit(Secret, "h/one", { stringData: { from: "the user" } });
    await expect.poll(() => confirmations("/clusterpolicies/h")).toBeGreaterThan(before + 2);
    expect(harmBy(leader, "h")).toEqual([]);
  });

  test("for a policy that cannot be read, or that goes with its CRD", async () => {
    const { leader } = await settled("i");
    await run(leader, classic("i", [{ ...beside("i"), name: "renamed", nonsense: true }]));
    const crd = { name: "clusterpolicies.kyverno.io" };
    const before = leader.reads.length;
    await client.delete(kinds.CustomResourceDefinition, crd);
    await soon(kinds.CustomResourceDefinition, crd.name).toBeUndefined();
    await expect.poll(() => leader.reads.slice(before).some((path) => path.endsWith(crd.name))).toBe(true);
    await leader.stop();

    await installBase(client, BASE);
    const next = startLeader(client);
    await expect.poll(() => next.reads.some((path) => path.endsWith(crd.name))).toBe(true);
    await run(next, classic("i-other", [beside("i-other")]));
    expect([...harmBy(leader, "i"), ...harmBy(next, "i")]).toEqual([]);

    const { uid } = (await get(Secret, "i/one")).metadata;
    await run(next, classic("i", [beside("i")]));
    await edit(ConfigMap, "i/one", { data: { value: "b" } });
    await soon(Secret, "i/one").toMatchObject({ metadata: { uid }, data: { from: btoa("b") } });
  });
});

describe("a rule looks up what one in admission can", () => {
  const REVIEW = { user: "nobody", resourceAttributes: { verb: "get", resource: "pods" } };
  const entry = (name, spec) => ({ apiVersion: "kyverno.io/v2", kind: "GlobalContextEntry", metadata: { name }, spec });
  let service, url;

  beforeAll(async () => {
    service = await serve((_, response) => response.end(JSON.stringify({ tier: "gold" })));
    url = `http://${service.host}/`;
    await client.create(GLOBAL_ENTRIES, entry("service", { apiCall: { service: { url } } }));
    const kubernetesResource = { version: "v1", resource: "secrets", namespace: "default" };
    await client.create(GLOBAL_ENTRIES, entry("secrets", { kubernetesResource }));
  });

  afterAll(() => service.stop());

  test("when it generates", async () => {
    const sources = {
      service: { apiCall: { service: { url }, jmesPath: "tier" } },
      path: { apiCall: { urlPath: "/version", jmesPath: "major" } },
      review: {
        apiCall: {
          method: "POST",
          urlPath: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
          data: [{ key: "spec", value: REVIEW }],
          jmesPath: "to_string(status.allowed)",
        },
      },
      serviceEntry: { globalReference: { name: "service", jmesPath: "tier" } },
      objectsEntry: { globalReference: { name: "secrets", jmesPath: "[0].metadata.name" } },
    };
    const context = Object.entries(sources).map(([name, source]) => ({ name, ...source }));
    const data = Object.fromEntries(context.map(({ name }) => [name, `{{ ${name} }}`]));
    await run(startLeader(client), classic("asks", [{ context, ...forNamespaces("m-", settings(data)) }]));
    await createNamespaces(client, ["m-1"]);
    expect((await made(ConfigMap, "m-1/settings")).data).toEqual({
      service: "gold",
      path: "1",
      review: "false",
      serviceEntry: "gold",
      objectsEntry: "pull",
    });
  });

  test("when it deletes", async () => {
    await createNamespaces(client, ["n"]);
    for (const tier of ["gold", "tin"]) await put(ConfigMap, `n/${tier}`, { data: { tier } });
    const isOther = (tier) => `has(object.data) && object.data.?tier.orValue("gold") != ${tier}`;
    const conditions = [`globalContext.Get("service").tier`, `http.Get("${url}").tier`].map((tier, index) => {
      return { name: `other-${index}`, expression: isOther(tier) };
    });
    const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }];
    const spec = { schedule: "@every 1s", matchConstraints: { resourceRules }, conditions };
    await run(startLeader(client), cel("DeletingPolicy", "asks", spec));
    await soon(ConfigMap, "n/tin").toBeUndefined();
    expect(await get(ConfigMap, "n/gold")).toBeDefined();
  });
});

describe("changing existing objects", () => {
  test("a patch is applied once for each write of its trigger, whoever leads, and its own write is no trigger", async () => {
    let leader = startLeader(client);
    await createNamespaces(client, ["j"]);
    await put(ConfigMap, "j/log", { data: { seen: "" } });
    const targets = [{ apiVersion: "v1", kind: "ConfigMap", namespace: "j", name: "log" }];
    const patchStrategicMerge = { data: { seen: "{{ @ }}[{{ request.object.data.value || 'itself' }}]" } };
    await run(
      leader,
      classic("appends", [
        { match: onKind("ConfigMap", { namespaces: ["j"] }), mutate: { targets, patchStrategicMerge } },
      ]),
    );
    const seen = () => expect.poll(async () => (await get(ConfigMap, "j/log")).data.seen);
    await put(ConfigMap, "j/trigger", { data: { value: "a" } });
    await seen().toBe("[a]");
    await edit(ConfigMap, "j/trigger", { data: { value: "b" } });
    await seen().toBe("[a][b]");
    await expect.poll(() => eventsOn("appends")).toContain("Mutated");
    await leader.stop();
    await edit(ConfigMap, "j/trigger", { data: { value: "c" } });
    leader = startLeader(client);
    await seen().toBe("[a][b][c]");
    await edit(ConfigMap, "j/trigger", { data: { value: "d" } });
    await seen().toBe("[a][b][c][d]");
  });

  test("existing triggers share one run of a patch that reads none of them", async () => {
    await createNamespaces(client, namesOf("n-", 5));
    const leader = startLeader(client);
    const mutate = {
      mutateExistingOnPolicyUpdate: true,
      targets: [{ apiVersion: "v1", kind: "Namespace", name: "n-*" }],
      patchesJson6902:
        "[{op: add, path: /spec/finalizers/-, value: a/b}, {op: add, path: /metadata/labels/n, value: a}]",
    };
    await run(leader, classic("once", [{ match: onKind("Namespace", { names: ["n-*"] }), mutate }]));
    const { uid } = (await get(Namespace, "n-4")).metadata;
    await expect
      .poll(async () => JSON.stringify(await client.list(ConfigMap, { namespace: SYSTEM_NAMESPACE })))
      .toContain(uid);
    expect(leader.writes.filter((write) => write.includes("/n-"))).toEqual(namesOf("PUT /api/v1/namespaces/n-", 5));
  });

  test("a MutatingPolicy changes the objects that were there before it", async () => {
    await createNamespaces(client, ["k-1"]);
    const expression = 'Object{metadata: Object.metadata{labels: {"k": "yes"}}}';
    await run(
      startLeader(client),
      cel("MutatingPolicy", "labels", {
        evaluation: { mutateExisting: { enabled: true } },
        matchConstraints: matching(["namespaces"]),
        matchConditions: [{ name: "ours", expression: "object.metadata.name == 'k-1'" }],
        mutations: [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }],
      }),
    );
    await soon(Namespace, "k-1").toMatchObject({ metadata: { labels: { k: "yes" } } });
    expect((await get(Namespace, "default")).metadata.labels.k).toBeUndefined();
  });
});

describe("cleaning up", () => {
  test("policies delete what they match on their schedule, but not while the list fails, nor in kube-system", async () => {
    await createNamespaces(client, ["l"]);
    for (const namespace of ["l", "kube-system"]) {
      for (const name of ["classic", "cel", "neither"])
        await put(ConfigMap, `${namespace}/${name}`, { data: { l: name } });
    }
    const leader = startLeader(client, { fails: ({ path }) => path === "/api/v1/configmaps" });
    const schedule = "@every 1s";
    const conditions = { all: [{ key: "{{ target.data.l || '' }}", operator: "Equals", value: "classic" }] };
    const policy = await run(leader, {
      apiVersion: "kyverno.io/v2",
      kind: "ClusterCleanupPolicy",
      metadata: { name: "sweeps" },
      spec: { schedule, match: onKind("ConfigMap"), conditions },
    });
    await run(
      leader,
      cel("DeletingPolicy", "sweeps", {
        schedule,
        matchConstraints: { resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }] },
        conditions: [{ name: "ours", expression: "object.?data.l == optional.of('cel')" }],
      }),
    );
    await expect
      .poll(leader.metrics)
      .toContain('gatehouse_background_failing{policy="sweeps:DeletingPolicy",tenant=""} 1');
    expect(leader.writes.filter((write) => write.includes("/l/"))).toEqual([]);

    leader.fails = () => false;
    await expect
      .poll(async () => (await client.list(ConfigMap, { namespace: "l" })).map((it) => it.metadata.name))
      .toEqual(["neither"]);
    await soon(kindOfPolicy(policy), "sweeps").toMatchObject({ status: { lastExecutionTime: expect.any(String) } });
    await expect.poll(leader.metrics).not.toContain("gatehouse_background_failing{");
    expect(leader.writes.filter((write) => write.includes("kube-system"))).toEqual([]);
  });

  test("an object goes when its ttl runs out, unless that was put off unseen", async () => {
    await createNamespaces(client, ["m"]);
    const ttl = (value) => ({ labels: { "cleanup.kyverno.io/ttl": value } });
    const leader = startLeader(client, {
      fails: ({ method, path }) => method === "DELETE" && path.endsWith("/put-off"),
    });
    for (const [name, value] of Object.entries({
      soon: "1s",
      past: "2020-01-01",
      later: "1h",
      wrong: "soon",
      "put-off": "0",
    })) {
      await put(Secret, `m/${name}`, ttl(value));
    }
    await expect.poll(() => leader.failed.length).toBeGreaterThan(0);
    await soon(Secret, "m/soon").toBeUndefined();
    leader.lags = () => true;
    await edit(Secret, "m/put-off", { metadata: ttl("1h") });
    leader.fails = () => false;
    await expect.poll(() => leader.writes).toContain("DELETE /api/v1/namespaces/m/secrets/put-off");
    await expect.poll(() => eventsOn("wrong")).toContain("InvalidTtl");
    expect((await client.list(Secret, { namespace: "m" })).map((it) => it.metadata.name)).toEqual([
      "later",
      "put-off",
      "wrong",
    ]);
  });
});

test("a tenant's policy that was stored unchecked still cannot read, write or delete in another namespace", async () => {
  await createNamespaces(client, ["tenant", "victim"]);
  const theirs = await put(ConfigMap, "victim/theirs", { data: { secret: "theirs" } });
  const leader = startLeader(client);
  const other = "{{request.object.data.other}}";
  const match = onKind("ConfigMap", { names: ["trigger"] });
  const generate = (more) => ({
    match,
    generate: { apiVersion: "v1", kind: "ConfigMap", name: "made", synchronize: true, ...more },
  });
  const attempts = {
    writes: generate({ namespace: other, data: {} }),
    clones: generate({ clone: { namespace: other, name: "theirs" } }),
    "clones-list": generate({
      kind: undefined,
      name: undefined,
      cloneList: { namespace: other, kinds: ["v1/ConfigMap"] },
    }),
    "looks-up": {
      ...generate({ data: { data: "{{ found.data }}" } }),
      context: [{ name: "found", configMap: { namespace: other, name: "theirs" } }],
    },
    mutates: {
      match,
      mutate: {
        targets: [{ apiVersion: "v1", kind: "ConfigMap", namespace: other, name: "theirs" }],
        patchStrategicMerge: { data: { a: "b" } },
      },
    },
  };
  for (const [name, rule] of Object.entries(attempts))
    await run(leader, classic(name, [rule], { namespace: "tenant" }));
  await run(leader, classic("behaves", [generate({ name: "allowed", data: {} })], { namespace: "tenant" }));
  const everything = {
    schedule: "@every 1s",
    matchConstraints: matching(["configmaps"]),
    conditions: [{ name: "it", expression: "object.metadata.name == 'theirs'" }],
  };
  await run(leader, cel("NamespacedDeletingPolicy", "deletes", everything, "tenant"));

  await put(ConfigMap, "victim/trigger", { data: { other: "victim" } });
  await put(ConfigMap, "tenant/trigger", { data: { other: "victim" } });
  await put(ConfigMap, "tenant/theirs");
  for (const name of Object.keys(attempts)) await expect.poll(() => eventsOn(name)).toContain("outside its namespace");
  await made(ConfigMap, "tenant/allowed");
  await soon(ConfigMap, "tenant/theirs").toBeUndefined();
  expect([...leader.reads, ...leader.writes].filter((call) => call.includes("/victim"))).toEqual([]);
  expect(await get(ConfigMap, "victim/theirs")).toEqual(theirs);
  expect(await get(ConfigMap, "tenant/made")).toBeUndefined();
});

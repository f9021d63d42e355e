// What an entry's conditions do on a real API server: with many overrides, beside an injector, and in an outage.
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../test/certificates.ts";
import { compliantContainer, object, pod, REGISTRY, workload } from "../../test/library/objects.ts";
import { CONFIGURATION } from "../../test/names.ts";
import { startSystem } from "../../test/system.ts";
import { admit, patching, startWebhook } from "../../test/webhook-server.ts";
import { waitUntil } from "../dev/wait.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";

const thousand = (overrideOf) => Array.from({ length: 1000 }, (_, n) => overrideOf(n));
const forRegistries = (where, registry) => ({
  rules: ["allowed-registries"],
  where,
  options: { registries: [registry] },
});

const config = {
  domains: { enabled: false },
  modules: [fileURLToPath(new URL("../../test/modules/no-root-group.ts", import.meta.url))],
  rules: {
    "allowed-registries": { registries: [REGISTRY] },
    "pod-security": {},
    "service-types": {},
    "ingress-snippets": {},
    "default-resources": {},
    "image-mirror": { mirrors: { "docker.io": `${REGISTRY}/hub` } },
  },
  overrides: [
    ...thousand((n) => forRegistries({ namespaces: [`t${n}`] }, `t${n}.example.com`)),
    ...thousand((n) => ({ rules: ["pod-security"], where: { names: [`n${n}`] }, mode: "off" })),
    ...thousand((n) => ({ rules: ["pod-security"], where: { labels: { matchLabels: { l: `${n}` } } }, mode: "off" })),
    ...thousand((n) => ({ rules: ["pod-security"], where: { users: [`u${n}`] }, mode: "off" })),
    ...thousand((n) => ({
      rules: ["service-types"],
      where: { namespaces: [n % 2 ? `g${n - 1}-*` : `g${n}-prod*`] },
      mode: n % 2 ? "off" : "enforce",
    })),
    ...thousand((n) => ({
      rules: ["service-types"],
      where: { namespaces: [`m${n}`] },
      mode: n % 2 ? "warn" : "audit",
    })),
    // Too many names for any condition.
    ...thousand((n) => ({
      rules: ["ingress-snippets"],
      where: { namespaces: [`e${n}`.padEnd(63, "e")] },
      onError: "admit",
    })),
  ],
};

let system;
beforeAll(async () => {
  system = await startSystem({ config, replicas: 1, controllers: 1 });
  for (const name of ["shop", "t0", "t999", "g998-prod", "g998-dev", "m999"]) {
    await system.client.create(kinds.Namespace, { metadata: { name } });
  }
}, 120_000);
afterAll(() => system?.stop());

async function dryRun(namespace, body, headers = {}) {
  const path = pathOf(kinds[body.kind], { namespace });
  return system.client.send({ method: "POST", path, body, headers, query: { dryRun: "All" } });
}
const statusOf = async (...write) => (await dryRun(...write)).status;

const from = (registry) => pod({ image: `${registry}/app:1` });
const nodePort = object("v1", "Service", { spec: { type: "NodePort", ports: [{ port: 80 }] } });
const ingress = (annotations) =>
  object("networking.k8s.io/v1", "Ingress", {
    metadata: { annotations },
    spec: { rules: [{ host: "a.example.com" }] },
  });

describe("with a thousand overrides of each sort", () => {
  test.for([
    ["shop", from("evil.io"), 403],
    ["shop", workload("CronJob", from("evil.io")), 403],
    ["t0", from("t0.example.com"), 201],
    ["t0", from(REGISTRY), 403],
    ["t999", from("t999.example.com"), 201],
    ["t999", from("t0.example.com"), 403],
    ["t999", from(REGISTRY), 403],
    ["shop", pod({}, { hostPID: true }), 403],
    ["shop", pod({}, { hostPID: true }, { name: "n999" }), 201],
    ["shop", pod({}, { hostPID: true }, { labels: { l: "999" } }), 201],
    ["g998-prod", nodePort, 403],
    ["g998-dev", nodePort, 201],
    ["m999", nodePort, 201],
    ["shop", nodePort, 403],
    ["shop", ingress({ "nginx.ingress.kubernetes.io/server-snippet": "x" }), 403],
  ])("every rule is enforced as they say: %$ in %s", async ([namespace, body, status]) => {
    expect(await statusOf(namespace, body)).toBe(status);
  });

  test("no Pod is refused for what its conditions cost", async () => {
    const image = `${REGISTRY}/${"a".repeat(370)}:1`;
    const ports = Array.from({ length: 64 }, (_, n) => ({ containerPort: n + 1 }));
    for (const count of [4, 8, 12, 16, 24, 32]) {
      const list = (prefix) =>
        Array.from({ length: count }, (_, n) => ({ ...compliantContainer(`${prefix}${n}`), image, ports }));
      const { status, body } = await dryRun("shop", pod({}, { containers: list("c"), initContainers: list("i") }));
      expect(status, body.message).toBe(201);
    }
  });
});

test("a module's skipIf that loops over a huge list refuses no write for its cost, and hides no violation", async () => {
  const groups = Array.from({ length: 300_000 }, () => 1);
  const template = (supplementalGroups) =>
    object("v1", "PodTemplate", { template: { spec: pod({}, { securityContext: { supplementalGroups } }).spec } });
  const { status, body } = await dryRun("shop", template(groups));
  expect(status, body.message).toBe(201);
  expect((await dryRun("shop", template([...groups, 0]))).body.message).toContain("[no-root-group/root]");
});

test("an override for a workload's labels covers the Pods that its controller makes, and no tenant's", async () => {
  const { client } = system;
  const template = pod({}, { hostPID: true }, { namespace: "shop" });
  const sensor = workload("DaemonSet", template);
  const { metadata } = await client.create(kinds.DaemonSet, {
    ...sensor,
    metadata: { ...sensor.metadata, labels: { l: "7" } },
  });
  const ownerReferences = [
    { apiVersion: "apps/v1", kind: "DaemonSet", name: "web", uid: metadata.uid, controller: true },
  ];
  const made = { ...template, metadata: { generateName: "web-", ownerReferences } };
  const as = (user) => ({ "impersonate-user": user, "impersonate-group": "system:masters" });

  expect(await statusOf("shop", made, as("system:serviceaccount:kube-system:daemon-set-controller"))).toBe(201);
  expect(await statusOf("shop", made, as("ann"))).toBe(403);
});

/** Adds the sidecar that a Pod's annotation holds, from a configuration of that name, until the test ends. */
async function startInjector(name) {
  const ca = await newAuthority();
  const { port } = await startWebhook(await newLeaf(ca, "127.0.0.1"), ({ request }) => {
    const sidecar = request.object.metadata.annotations?.[name];
    return sidecar ? patching({ op: "add", path: "/spec/containers/-", value: JSON.parse(sidecar) }) : admit();
  });
  const webhook = {
    name: "injector.example.com",
    clientConfig: { url: `https://127.0.0.1:${port}/`, caBundle: btoa(ca.cert) },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
    failurePolicy: "Ignore",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await system.client.create(kinds.MutatingWebhookConfiguration, { metadata: { name }, webhooks: [webhook] });
  onTestFinished(() =>
    system.client.call({ method: "DELETE", path: pathOf(kinds.MutatingWebhookConfiguration, { name }) }),
  );
  const inject = (sidecar, container) =>
    dryRun("shop", pod(container, {}, { annotations: { [name]: JSON.stringify(sidecar) } }));
  const injects = async () => (await inject(compliantContainer("proxy"))).body.spec?.containers.length === 2;
  await waitUntil("the injector is called", injects);
  return inject;
}

/** Allowed as it is, so that only a mutator has anything to say. */
const UNSIZED = { name: "proxy", image: `${REGISTRY}/proxy:1` };

async function callsTo(entry) {
  const metrics = await system.client.call({ path: "/metrics" });
  const series = metrics.matchAll(
    new RegExp(`^apiserver_admission_webhook_request_total{.*"${entry}.*} (\\d+)$`, "gm"),
  );
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}

test("beside an injector that is sorted before or after, a Pod ends up the same with skipIf and without", async () => {
  const injectors = [await startInjector("a-mesh"), await startInjector("z-mesh")];
  async function outcomes() {
    const all = [];
    for (const inject of injectors) {
      for (const container of [{}, { resources: undefined }]) {
        const { body, warnings } = await inject({ name: "proxy", image: "envoy:1" }, container);
        all.push({ containers: body.spec?.containers ?? body.message, warnings });
      }
    }
    return all;
  }
  const withSkipIf = await outcomes();
  const sidecar = { image: `${REGISTRY}/hub/library/envoy:1`, resources: { limits: { memory: "512Mi" } } };
  for (const outcome of withSkipIf) expect(outcome).toMatchObject({ containers: [{}, sidecar], warnings: [] });

  await system.controllers.stop();
  const { client } = system;
  const { webhooks } = await client.get(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION });
  async function register(entries, callsForACompliantPod) {
    await client.patch(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION }, "merge", { webhooks: entries });
    await waitUntil("the API server has the entries", async () => {
      const before = await callsTo("pods.shared.mutate");
      await dryRun("shop", pod());
      return (await callsTo("pods.shared.mutate")) - before === callsForACompliantPod;
    });
  }
  const main = webhooks.find(({ name }) => name.startsWith("pods.shared."));
  try {
    await register([{ ...main, matchConditions: [] }], 1);
    expect(await outcomes()).toEqual(withSkipIf);

    // As if the first try had timed out.
    await register([main], 0);
    expect((await injectors[1](UNSIZED)).warnings).toContainEqual(expect.stringContaining("[mutators/not-applied]"));
  } finally {
    await register([{ ...main, matchConditions: [] }], 1);
    await register(webhooks, 0);
  }
});

describe("with no replica alive", () => {
  const HOLD = ["example.com/one", "example.com/two"];
  const patch = async (kind, name, changes) => {
    const path = pathOf(kind, { name, namespace: "shop" });
    const headers = { "content-type": "application/merge-patch+json" };
    return (await system.client.send({ method: "PATCH", path, headers, body: changes })).status;
  };

  beforeAll(async () => {
    const { client, replicas } = system;
    const spec = { rules: ["allowed-registries", "service-types"], where: { namespaces: ["shop"] }, reason: "Old" };
    await client.create(RULE_EXCEPTIONS, { metadata: { name: "old" }, spec });
    await waitUntil("the exception applies", async () => (await statusOf("shop", nodePort)) === 201);
    for (const violator of [from("evil.io"), workload("Deployment", from("evil.io")), nodePort]) {
      for (const name of ["going", "staying"]) {
        const metadata = { name, namespace: "shop", finalizers: HOLD };
        await client.create(kinds[violator.kind], { ...violator, metadata });
      }
      await client.call({ method: "DELETE", path: pathOf(kinds[violator.kind], { name: "going", namespace: "shop" }) });
    }
    await replicas.stop();
  });

  test("a Pod is admitted with a late sidecar that needs no mutator, and not with one that does", async () => {
    const inject = await startInjector("z-mesh");
    expect((await inject(compliantContainer("proxy"))).status).toBe(201);
    expect((await inject(UNSIZED)).body.message).toContain('failed calling webhook "pods.final-check.');
  });

  test("the overrides leave as much of the short cut as fits", async () => {
    expect(await statusOf("shop", pod())).toBe(201);
    expect(await statusOf("t0", from("t0.example.com"))).toBe(201);
    expect(await statusOf("t999", from("t999.example.com"))).toBe(500);
    expect(await statusOf("shop", from("t0.example.com"))).toBe(500);
    expect(await statusOf("g998-dev", nodePort)).toBe(201);
    expect(await statusOf("g998-prod", nodePort)).toBe(500);
    expect(await statusOf("shop", ingress({}))).toBe(201);
  });

  test.for([
    ["Pod", { activeDeadlineSeconds: 5 }],
    ["Deployment", { replicas: 3 }],
    ["Service", { externalIPs: ["192.0.2.1"] }],
  ])("an old violating %s can lose its finalizers and owners, and change nothing else", async ([name, spec]) => {
    const kind = kinds[name];
    const finalizers = HOLD.slice(1);
    expect(await patch(kind, "going", { metadata: { finalizers }, spec })).toBe(500);
    expect(await patch(kind, "going", { metadata: { finalizers, labels: { a: "b" } } })).toBe(500);
    expect(await patch(kind, "going", { metadata: { finalizers } })).toBe(200);
    expect(await patch(kind, "going", { metadata: { finalizers: null } })).toBe(200);

    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: "1" }];
    expect(await patch(kind, "staying", { metadata: { ownerReferences } })).toBe(200);
    expect(await patch(kind, "staying", { metadata: { ownerReferences: null, finalizers: null } })).toBe(200);
  });
});

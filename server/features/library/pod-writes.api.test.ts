// The life of a Pod and its workload after they are created, on a real API server.
import { afterAll, beforeAll, expect, test } from "vitest";
import { compliantContainer, FIVE_RULES, pod, REGISTRY, workload } from "../../../test/library/objects.ts";
import { startSystem } from "../../../test/system.ts";
import { waitUntil } from "../../dev/wait.ts";
import { defaultResourcesIn, withPodDefaults } from "../../engine/pod-defaults.ts";
import { pathOf } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { create } from "./testing/writes.ts";

const MIRRORED = `${REGISTRY}/hub/library/nginx:1.29`;
const OLD = { hostPID: true };

let system;
beforeAll(async () => {
  const config = {
    domains: { enabled: false },
    rules: {
      ...FIVE_RULES,
      "required-probes": {},
      "default-security-context": {},
      "image-mirror": { mirrors: { "docker.io": `${REGISTRY}/hub` } },
    },
    overrides: [
      {
        rules: [...Object.keys(FIVE_RULES), "required-probes", "default-security-context", "image-mirror"],
        where: { namespaceLabels: { matchLabels: { rules: "off" } } },
        mode: "off",
      },
    ],
  };
  system = await startSystem({ config, replicas: 1, controllers: 1 });
  const { client } = system;
  for (const name of ["shop", "ranged", "old", "free"]) {
    const labels = { rules: name === "old" || name === "free" ? "off" : "on" };
    await client.create(kinds.Namespace, { metadata: { name, labels } });
    await client.create(kinds.ServiceAccount, { metadata: { name: "default", namespace: name } });
  }
  await store("shop", pod({ image: "nginx:1.29" }));
  await store("old", pod({}, OLD));
  await store("old", pod({ image: "nginx", resources: undefined }, {}, { name: "untidy", labels: undefined }));
  await store("old", workload("Deployment", pod({ readinessProbe: undefined })));
  await client.patch(kinds.Namespace, { name: "old" }, "merge", { metadata: { labels: { rules: "on" } } });
  await waitUntil("the rules are on", async () => (await send(create("old", pod({}, OLD)))).codes.length > 0);
});
afterAll(() => system?.stop());

const store = (namespace, object) => system.client.call({ ...create(namespace, object), query: {} });

async function send(call) {
  const { status, body, warnings } = await system.client.send(call);
  const codes = [...new Set<string>(body.message?.match(/(?<=\[)[a-z-]+\/[a-z-]+(?=\])/g))].toSorted();
  expect(status < 300 || codes.length > 0, body.message).toBe(true);
  return { codes, warnings, spec: body.spec };
}

function patch(kind, address, body, subresource) {
  const [namespace, name] = address.split("/");
  const headers = { "content-type": "application/strategic-merge-patch+json" };
  const path = pathOf(kind, { namespace, name }, subresource);
  return send({ method: "PATCH", path, query: { dryRun: "All" }, headers, body });
}

const inApp = (fields) => ({ spec: { containers: [{ name: "app", ...fields }] } });
const debug = (address) =>
  patch(
    kinds.Pod,
    address,
    { spec: { ephemeralContainers: [{ name: "debug", image: "nginx:1.29" }] } },
    "ephemeralcontainers",
  );

test("a resize may not take away a limit", async ({ skip }) => {
  const { resources } = await system.client.call({ path: "/api/v1" });
  skip(!resources.some(({ name }) => name === "pods/resize"), "NOT TESTED: this Kubernetes has no pods/resize");
  const resize = (memory) =>
    patch(kinds.Pod, "shop/web", inApp({ resources: { requests: { memory }, limits: { memory } } }), "resize");
  expect((await resize("0")).codes).toEqual(["required-resources/limits", "required-resources/requests"]);
  expect((await resize("1Gi")).codes).toEqual([]);
});

test("a write to the status may not take away a label", async () => {
  const label = (address, labels) => patch(kinds.Pod, address, { metadata: { labels } }, "status");
  expect((await label("shop/web", { team: null })).codes).toEqual(["required-labels/missing"]);
  expect((await label("old/untidy", { app: "web" })).codes).toEqual([]);
});

test("an old privileged Pod runs no new code, and can still be labelled", async () => {
  const refusal = ["pod-security/host-namespaces"];
  expect((await patch(kinds.Pod, "old/web", inApp({ image: MIRRORED }))).codes).toEqual(refusal);
  expect((await debug("old/web")).codes).toEqual(refusal);
  const metadata = { labels: { a: "b" }, finalizers: ["example.com/hold"] };
  expect((await patch(kinds.Pod, "old/web", { metadata })).codes).toEqual([]);
});

test("an old Pod that has no privileges can be debugged and given an image, and is never restarted", async () => {
  expect((await debug("old/untidy")).codes).toEqual([]);
  expect((await patch(kinds.Pod, "old/untidy", inApp({ image: MIRRORED }))).codes).toEqual([]);
  for (const change of [{ metadata: { labels: { a: "b" } } }, { spec: { activeDeadlineSeconds: 60 } }]) {
    expect(await patch(kinds.Pod, "old/untidy", change)).toMatchObject({
      codes: [],
      spec: { containers: [{ image: "nginx" }] },
    });
  }
});

test("a new image and a debug container are mutated", async () => {
  for (const image of ["nginx:1.29", "nginx:1.30"]) {
    const { spec } = await patch(kinds.Pod, "shop/web", inApp({ image }));
    expect(spec?.containers[0].image).toBe(`${REGISTRY}/hub/library/${image}`);
  }
  expect((await debug("shop/web")).spec?.ephemeralContainers).toMatchObject([
    { image: MIRRORED, securityContext: { allowPrivilegeEscalation: false } },
  ]);
});

test("an old Deployment is scaled and mended, but starts no rollout that would stall", async () => {
  const restart = { metadata: { annotations: { "kubectl.kubernetes.io/restartedAt": "now" } } };
  const update = (spec) => patch(kinds.Deployment, "old/web", { spec });
  for (const template of [inApp({ image: MIRRORED }), restart]) {
    expect((await update({ template })).codes).toEqual(["required-probes/readiness"]);
  }
  expect((await update({ template: inApp({ readinessProbe: { tcpSocket: { port: 80 } } }) })).codes).toEqual([]);
  expect(await update({ replicas: 3 })).toMatchObject({
    codes: [],
    warnings: [expect.stringContaining("next rollout will be refused")],
  });
});

test("a mirror Pod is judged as the node runs it", async () => {
  const annotations = { "kubernetes.io/config.mirror": "0a1b2c" };
  const mirror = pod({ image: "nginx:1.29" }, { nodeName: "a" }, { name: "static", annotations });
  expect((await send(create("shop", mirror))).codes).toEqual(["allowed-registries/registry"]);
});

test("an injector's placeholder passes in a template, and is neither rewritten nor admitted in a Pod", async () => {
  const gateway = pod({ image: "auto" }, {}, { name: "gateway" });
  expect((await send(create("shop", workload("Deployment", gateway)))).codes).toEqual([]);
  expect((await send(create("shop", gateway))).codes).toEqual(["allowed-registries/registry", "pinned-images/tag"]);
});

const sizes = { type: "Container", defaultRequest: { cpu: "30m", memory: "48Mi" }, default: { memory: "96Mi" } };
const limitRange = (...limits) => ({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "a" }, spec: { limits } });

test("a template gets the defaults of a LimitRange, from the moment that it is stored", async () => {
  const bare = create("ranged", workload("Deployment", pod({ resources: undefined })));
  expect((await send(bare)).codes).toEqual(["required-resources/limits", "required-resources/requests"]);
  await store("ranged", limitRange(sizes));
  expect((await send(bare)).codes).toEqual([]);
});

test("a template's defaults are those that the API server gives its Pod", async () => {
  const range = await store("free", limitRange(sizes, { type: "Pod", max: { "ephemeral-storage": "1Ti" } }));
  const storage = { "ephemeral-storage": "1Gi" };
  const containers = [{ limits: storage }, { limits: { ...storage, memory: "1Gi", cpu: "1" } }].map(
    (resources, index) => ({ ...compliantContainer(`c${index}`), resources, ports: [{ containerPort: 80 + index }] }),
  );
  const initContainers = [{ ...compliantContainer("init"), resources: { requests: { cpu: "5m" }, limits: storage } }];
  const sent = pod({}, { hostNetwork: true, containers, initContainers });
  const partsOf = (spec) =>
    [...spec.containers, ...spec.initContainers].map((c) => [c.resources, c.ports?.[0].hostPort]);
  const { spec } = await send(create("free", sent));
  expect(partsOf(withPodDefaults(sent, defaultResourcesIn([range])).spec)).toEqual(partsOf(spec));
});

test("with no replica, an old Pod's status and a compliant Pod's labels are still written", async () => {
  await system.replicas.stop();
  expect((await patch(kinds.Pod, "old/untidy", { status: { phase: "Running" } }, "status")).codes).toEqual([]);
  expect((await patch(kinds.Pod, "shop/web", { metadata: { labels: { a: "b" } } })).codes).toEqual([]);
});

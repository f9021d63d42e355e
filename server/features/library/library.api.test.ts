// The library on a real API server. Each Pod rule is on in a namespace of its own, so that its skipIf decides alone.
// LIBRARY_PODS=5000 compares more Pods with Pod Security admission; LIBRARY_USER_NAMESPACES=1, with its feature gate on.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pMap from "p-map";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { generatePods, mixedPods, SECURITY_EDITS } from "../../../test/library/generate.ts";
import { FIVE_RULES, HARDENED, object, pod, REGISTRY, workload, type Fields } from "../../../test/library/objects.ts";
import { CONFIGURATION } from "../../../test/names.ts";
import { startSystem } from "../../../test/system.ts";
import { kinds } from "../../api.ts";
import type { System } from "../../dev/system.ts";
import { findTools } from "../../dev/tools/tools.ts";
import { waitUntil } from "../../dev/wait.ts";
import { evidenceIn, withNonce } from "../../entries/evidence.ts";
import type { RawObject } from "../../kube/object.ts";
import type { Call } from "../../kube/transport.ts";
import { LIBRARY_RULES } from "./rules/index.ts";
import { CONTROLS } from "./rules/pod-security.ts";
import { codesOfPodSecurity } from "./testing/pod-security-admission.ts";
import { create, debug, edited, PROTECTED, SEED, TOGETHER, withoutHardening, writesByRule } from "./testing/writes.ts";

const PODS = Number(process.env["LIBRARY_PODS"] ?? 300);
const userNamespaces = Boolean(process.env["LIBRARY_USER_NAMESPACES"]);

const POD_RULES = {
  ...FIVE_RULES,
  "pod-security": { level: "restricted", userNamespaces },
  baseline: { level: "baseline", userNamespaces },
  "allowed-registries": { registries: [REGISTRY, "g*.io/acme", "docker.io/acme", "docker.io/library/nginx"] },
  "docker-hub": { registries: ["docker.io"] },
  digests: { digest: true },
  "required-probes": {},
  "default-resources": {},
  "default-security-context": {},
  "image-mirror": { mirrors: { "docker.io": "mirror.example.com/hub", "ghcr.io/acme": "mirror.example.com/acme" } },
};
const OTHER_RULES = ["service-types", "ingress-snippets", "drainable-budgets", "rbac-limits", "deletion-protection"];

const config = {
  domains: { enabled: false },
  modules: [fileURLToPath(new URL("testing/copies.mjs", import.meta.url))],
  rules: {
    ...Object.fromEntries(Object.entries(POD_RULES).map(([name, options]) => [name, { ...options, mode: "off" }])),
    ...Object.fromEntries(OTHER_RULES.map((name) => [name, {}])),
  },
  overrides: [
    ...Object.keys(POD_RULES).map((name) => ({ rules: [name], where: { namespaces: [name] }, mode: "enforce" })),
    { rules: Object.keys(FIVE_RULES), where: { namespaces: ["warned", "flooded"] }, mode: "warn" },
    { rules: ["default-resources", "image-mirror"], where: { namespaces: ["flooded"] }, mode: "warn" },
    {
      rules: ["required-labels"],
      where: { namespaces: ["together*"], namespaceLabels: { matchLabels: { env: "dev" } } },
      mode: "warn",
      options: { labels: ["app"] },
    },
    {
      rules: [...Object.keys(FIVE_RULES), "default-resources", "image-mirror"],
      where: { namespaces: ["together*"] },
      mode: "enforce",
    },
  ],
};

let system: System;
let minorVersion: number;

beforeAll(async () => {
  const { stdout } = await promisify(execFile)((await findTools())["kube-apiserver"], ["--version"]);
  minorVersion = Number(/v1\.(\d+)/.exec(stdout)?.[1]);
  const gates = [
    ...(minorVersion >= 31 ? ["ImageVolume"] : []),
    ...(userNamespaces ? ["UserNamespacesPodSecurityStandards"] : []),
  ];
  system = await startSystem({
    config: config as never,
    replicas: 1,
    controllers: 1,
    apiServerFlags: gates.map((gate) => `--feature-gates=${gate}=true`),
  });
  const { client } = system;
  const enforcing = (level: string) => ({
    "pod-security.kubernetes.io/enforce": level,
    "pod-security.kubernetes.io/enforce-version": "v1.34",
  });
  const labels: Record<string, Record<string, string>> = {
    "kubernetes-baseline": enforcing("baseline"),
    "kubernetes-restricted": enforcing("restricted"),
    "together-warned": { env: "dev" },
  };
  for (const name of new Set([
    ...Object.keys(POD_RULES),
    ...TOGETHER,
    ...Object.keys(labels),
    "other",
    "vault",
    "warned",
    "flooded",
  ])) {
    await client.create(kinds.Namespace, { metadata: { name, labels: labels[name] } });
  }
  for (const namespace of ["pod-security", "baseline", "kubernetes-baseline", "kubernetes-restricted", "together"]) {
    await client.call({ ...create(namespace, pod({}, {}, { name: "running" })), query: {} });
  }
  for (const [name, value] of Object.entries({ kept: "true", free: "false", plain: undefined })) {
    const metadata = { name, namespace: "vault", labels: value ? { [PROTECTED]: value } : undefined };
    await client.create(kinds.ConfigMap, { metadata });
  }
  await client.call({
    method: "POST",
    path: "/apis/gatehouse.dev/v1alpha1/ruleexceptions",
    body: object("gatehouse.dev/v1alpha1", "RuleException", {
      spec: {
        rules: ["pod-security/host-namespaces", "pinned-images"],
        where: { namespaces: ["together-excused"] },
        reason: "A test",
      },
    }),
  });
  const excused = create("together-excused", pod({}, { hostPID: true }));
  await waitUntil("the exception applies", async () => (await send(excused)).status === 201);
});

afterAll(() => system?.stop());

interface Outcome {
  status: number;
  message: string;
  warnings: string[];
  /** All that the library's mutators touch. */
  patched?: unknown;
}

async function send(call: Call): Promise<Outcome> {
  const { status, body, warnings } = await system.client.send(call);
  const { message = "", kind, spec } = body as RawObject & { message?: string };
  return { status, message, warnings: warnings.toSorted(), patched: kind === "Pod" ? spec : undefined };
}

const sendAll = (calls: readonly Call[]) => pMap(calls, send, { concurrency: 4 });

const codesIn = (message: string, rule: string) =>
  [...new Set(message.match(new RegExp(`(?<=\\[${rule}/)[a-z-]+`, "g")))].toSorted();

/** About one in twenty is invalid, and reaches no validator. */
const securityPods = generatePods(Math.ceil(PODS * 1.1), SEED, SECURITY_EDITS);

test.for([
  ["baseline", "baseline"],
  ["restricted", "pod-security"],
] as const)(
  "pod-security at %s finds what Pod Security admission does",
  { timeout: 600_000 },
  async ([level, rule], { skip }) => {
    skip(minorVersion < 34, `NOT TESTED: Kubernetes 1.${minorVersion} does not have the standards of 1.34`);
    const callsIn = (namespace: string) => [
      ...securityPods.map((one) => create(namespace, one)),
      ...securityPods.filter((_, index) => index % 5 === 0).map((one) => debug(namespace, one)),
    ];
    const calls = callsIn(rule);
    const [ours, theirs] = [await sendAll(calls), await sendAll(callsIn(`kubernetes-${level}`))];

    const touched = new Set<string>();
    const tally = { admitted: 0, refused: 0, debugged: 0 };
    for (const [index, { status, message }] of theirs.entries()) {
      const mine = ours[index] as Outcome;
      if (status === 422 && mine.status === 422) continue;
      const expected = codesOfPodSecurity(message);
      const isUnmasked = JSON.stringify(calls[index]?.body).includes("Unmasked");
      // The one place where the rule follows 1.35, and not the feature gate.
      if (userNamespaces && level === "restricted" && isUnmasked) expected.push("proc-mount");

      const found = { status: mine.status, codes: codesIn(mine.message, rule) };
      const context = `${JSON.stringify(calls[index]?.body)}\n${message}\n${mine.message}`;
      expect(found, context).toEqual({ status: expected.length > 0 ? 403 : status, codes: expected.toSorted() });
      for (const code of expected) touched.add(code);
      tally[index >= securityPods.length ? "debugged" : status < 300 ? "admitted" : "refused"]++;
    }

    // Only a Pod in a user namespace may ask for an unmasked /proc.
    const spared = userNamespaces && level === "baseline" ? "proc-mount" : undefined;
    expect(touched).toEqual(new Set(CONTROLS[level].map(({ code }) => code).filter((code) => code !== spared)));
    expect(tally.admitted + tally.refused).toBeGreaterThanOrEqual(PODS);
    expect(Math.min(tally.admitted, tally.refused)).toBeGreaterThan(PODS / 10);
    expect(tally.debugged).toBeGreaterThan(PODS / 10);
    if (process.env["LIBRARY_PODS"]) console.log(level, tally);
  },
);

test("default-resources satisfies required-resources, and leaves the template alone", async () => {
  const bare = pod({ resources: undefined });
  expect((await send(create("required-resources", workload("Deployment", bare)))).status).toBe(403);

  const deployment = await system.client.call(create("together", workload("Deployment", bare)));
  expect(deployment).toHaveProperty("spec.template.spec.containers.0.resources", {});
  expect(await system.client.call(create("together", bare))).toHaveProperty("spec.containers.0.resources", {
    requests: { cpu: "100m", memory: "128Mi" },
    limits: { memory: "512Mi" },
  });
});

test("the mutators make no valid Pod invalid", async () => {
  for (const [rule, pods] of [
    ["default-resources", edited("resources", 40)],
    ["default-security-context", mixedPods(100, SEED, SECURITY_EDITS).map(withoutHardening)],
  ] as const) {
    const statusesIn = async (namespace: string) =>
      (await sendAll(pods.map((one) => create(namespace, one)))).map(({ status }) => status);
    expect(await statusesIn(rule), rule).toEqual(await statusesIn("other"));
  }
});

test("a protected object holds its namespace, until the command in the refusal is run", async () => {
  const { client, kubectl } = system;
  await client.create(kinds.Namespace, { metadata: { name: "bank" } });
  const metadata = { name: "ledger", namespace: "bank", labels: { [PROTECTED]: "true" } };
  await client.create(kinds.ConfigMap, { metadata });

  const { stderr } = await kubectl(["delete", "configmaps", "--all", "-n", "bank"]);
  expect(codesIn(stderr, "deletion-protection")).toEqual(["protected"]);
  const replacement = { metadata: { ...metadata, labels: {} }, data: { a: "1" } };
  await expect(client.replace(kinds.ConfigMap, replacement)).rejects.toThrow("deletion-protection/unprotected");
  const { status, message } = await send({ method: "DELETE", path: "/api/v1/namespaces/bank" });
  expect({ status, codes: codesIn(message, "deletion-protection") }).toEqual({ status: 403, codes: ["contents"] });

  await kubectl(/kubectl (label .*protected=false)/.exec(message)?.[1]?.split(" ") ?? []);
  expect((await send({ method: "DELETE", path: "/api/v1/namespaces/bank" })).status).toBe(200);
});

test("a Pod with 700,000 capabilities is refused", async () => {
  const add = Array.from({ length: 700_000 }, () => "A");
  const { status, message } = await send(
    create("pod-security", pod({ securityContext: { ...HARDENED, capabilities: { add, drop: ["ALL"] } } })),
  );
  expect([status, codesIn(message, "pod-security")]).toEqual([403, ["capabilities", "too-many-violations"]]);
});

test("five rules in warn on three containers are each heard, and every warning is shown or counted", async () => {
  const containers = ["a", "b", "c"].map((name) => ({ name, image: "quay.io/app" }));
  const bare = workload("Deployment", pod({}, { containers, securityContext: undefined }, { labels: {} }));
  const { warnings } = await system.client.send(create("warned", bare));
  const left = Number(/^and (\d+) more: /.exec(warnings.at(-1) ?? "")?.[1]);
  // Of each container: four controls, its registry, its tag and three resources. Of the Pod: its label.
  expect(warnings.length - 1 + left).toBe(3 * 9 + 1);
  for (const rule of Object.keys(FIVE_RULES)) expect(codesIn(warnings.join(), rule), rule).not.toEqual([]);
});

test("a probe's evidence from both phases survives a flood of warnings", async () => {
  const evidenceWith = async (count: number) => {
    const containers = Array.from({ length: count }, (_, n) => ({ name: `c${n}`, image: "nginx" }));
    const { warnings } = await send(create("flooded", withNonce(pod({}, { containers }), "flood")));
    return evidenceIn(warnings, "flood").map(({ path }) => path);
  };
  const paths = await evidenceWith(100);
  for (const target of ["/mutate/pods", "/validate/pods"])
    expect(paths).toContainEqual(expect.stringContaining(target));
  expect(paths).toEqual(await evidenceWith(1));
});

const refusedFor = async (call: Call, rule: string) => codesIn((await send(call)).message, rule);
const dryDelete = (path: string): Call => ({ method: "DELETE", path, query: { dryRun: "All" } });

test("a protected Secret holds its namespace, and a protected volume its claim", async () => {
  const { client } = system;
  const labels = { [PROTECTED]: "true" };
  const storage = { accessModes: ["ReadWriteOnce"] };
  await client.create(kinds.Namespace, { metadata: { name: "safe" } });
  await client.create(kinds.Secret, { metadata: { name: "key", namespace: "safe", labels } });
  await client.create(kinds.PersistentVolumeClaim, {
    metadata: { name: "data", namespace: "safe" },
    spec: { ...storage, volumeName: "disk", resources: { requests: { storage: "1Gi" } } },
  });
  await client.create(kinds.PersistentVolume, {
    metadata: { name: "disk", labels },
    spec: {
      ...storage,
      capacity: { storage: "1Gi" },
      persistentVolumeReclaimPolicy: "Delete",
      claimRef: { namespace: "safe", name: "data" },
      csi: { driver: "example.com", volumeHandle: "1" },
    },
  });
  const unlabel = (path: string): Call => ({
    method: "PATCH",
    path,
    body: { metadata: { labels: null } },
    headers: { "content-type": "application/merge-patch+json" },
  });
  for (const [call, expected] of [
    [dryDelete("/api/v1/namespaces/safe"), ["contents", "volume"]],
    [dryDelete("/api/v1/namespaces/safe/persistentvolumeclaims/data"), ["volume"]],
    [unlabel("/api/v1/persistentvolumes/disk"), ["unprotected"]],
    [unlabel("/api/v1/persistentvolumes/disk/status"), ["unprotected"]],
  ] as const) {
    expect(await refusedFor(call, "deletion-protection"), call.path).toEqual(expected);
  }
});

test("a write to an Ingress's status cannot add a snippet", async () => {
  const spec = { defaultBackend: { service: { name: "web", port: { number: 80 } } } };
  const { path, body } = create(
    "other",
    object("networking.k8s.io/v1", "Ingress", { metadata: { name: "old" }, spec }),
  );
  await system.client.call({ method: "POST", path, body });
  const patch: Call = {
    method: "PATCH",
    path: `${path}/old/status`,
    body: { metadata: { annotations: { "nginx.org/server-snippets": "return 200;" } } },
    headers: { "content-type": "application/merge-patch+json" },
  };
  expect(await refusedFor(patch, "ingress-snippets")).toEqual(["snippet"]);
});

test("rbac-limits follows bindings and aggregation to the cluster's own roles, and lets kubeadm upgrade", async () => {
  const rbac = (kind: string, fields: Fields) =>
    create("kube-public", object("rbac.authorization.k8s.io/v1", kind, fields));
  const bind = (name: string, group: string) =>
    rbac("ClusterRoleBinding", { roleRef: { kind: "ClusterRole", name }, subjects: [{ kind: "Group", name: group }] });
  const clusterRoleSelectors = [{ matchLabels: { "kubernetes.io/bootstrapping": "rbac-defaults" } }];
  for (const [call, expected] of [
    [bind("admin", "system:authenticated"), ["everyone"]],
    [bind("system:controller:generic-garbage-collector", "team"), ["cluster-admin"]],
    [rbac("ClusterRole", { aggregationRule: { clusterRoleSelectors } }), ["aggregation"]],
  ] as const) {
    expect(await refusedFor(call, "rbac-limits")).toEqual(expected);
  }

  const name = "kubeadm:bootstrap-signer-clusterinfo";
  const subjects = [{ kind: "User", name: "system:anonymous" }];
  const clusterInfo = rbac("RoleBinding", { metadata: { name }, roleRef: { kind: "Role", name }, subjects });
  for (const call of [clusterInfo, bind("system:heapster", "team")]) expect((await send(call)).status).toBe(201);
});

test("a budget that needs all of a Deployment's replicas gets a warning", async () => {
  await system.client.call({ ...create("other", workload("Deployment", pod())), query: {} });
  const spec = { minAvailable: 1, selector: { matchLabels: { app: "web" } } };
  const { status, warnings } = await send(create("other", object("policy/v1", "PodDisruptionBudget", { spec })));
  expect([status, warnings]).toEqual([201, [expect.stringContaining("cannot be drained")]]);
});

test("cert-manager's solver may be a NodePort, and a copy of it may not", async () => {
  const metadata = { labels: { "acme.cert-manager.io/http01-solver": "true" } };
  const call = create(
    "other",
    object("v1", "Service", { metadata, spec: { type: "NodePort", ports: [{ port: 8089 }] } }),
  );
  const headers = {
    "impersonate-user": "system:serviceaccount:cert-manager:cert-manager",
    "impersonate-group": "system:masters",
  };
  expect((await send({ ...call, headers })).status).toBe(201);
  expect(await refusedFor(call, "service-types")).toEqual(["type"]);
});

describe("skipIf", () => {
  const writes = writesByRule();
  type Outcomes = Record<string, Outcome[]>;
  const outcomes = { with: {} as Outcomes, without: {} as Outcomes, inAnOutage: {} as Outcomes };
  let metrics: string;

  async function run(into: Outcomes) {
    for (const [name, calls] of Object.entries(writes)) into[name] = await sendAll(calls);
  }

  beforeAll(async () => {
    const { client, controllers, replicas } = system;
    await run(outcomes.with);
    await controllers.stop();

    const configurations = [kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration];
    const registered = await pMap(configurations, (kind) =>
      client.get<RawObject>(kind as never, { name: CONFIGURATION }),
    );
    const register = (change: (webhook: Fields) => Fields) =>
      pMap(configurations, (kind, index) => {
        const webhooks = ((registered[index]?.["webhooks"] ?? []) as Fields[]).map(change);
        return client.patch<RawObject>(kind as never, { name: CONFIGURATION }, "merge", { webhooks });
      });
    const callsForACompliantPod = async () => {
      const before = await reviews();
      await send(create("default-resources", pod()));
      return (await reviews()) - before;
    };

    await register((webhook) => ({ ...webhook, matchConditions: undefined }));
    await waitUntil("both phases are called", async () => (await callsForACompliantPod()) >= 4);
    await run(outcomes.without);

    await register((webhook) => webhook);
    await waitUntil("only the mutators' first try is called", async () => (await callsForACompliantPod()) === 1);
    await replicas.stop();
    await run(outcomes.inAnOutage);
    metrics = await client.call({ path: "/metrics" });
  }, 600_000);

  /** How many phases of a write have been sent to the replica. */
  async function reviews(): Promise<number> {
    const page = await (await fetch(`http://127.0.0.1:${system.replicas.members[0]?.metricsPort}/metrics`)).text();
    const counts = page.matchAll(/^gatehouse_reviews_total\{.*\} (\d+)$/gm);
    return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
  }

  test("is tried for every rule", () => {
    expect(Object.keys(writes)).toEqual(expect.arrayContaining(LIBRARY_RULES.map(({ name }) => name)));
  });

  test.for(Object.keys(writes))("changes no verdict, warning or patch for %s", (name) => {
    const tally = { skipped: 0, called: 0 };
    for (const [index, call] of (writes[name] ?? []).entries()) {
      const [expected, inAnOutage] = [outcomes.without[name]?.[index], outcomes.inAnOutage[name]?.[index]];
      const context = `${call.path} ${JSON.stringify(call.body)?.slice(0, 2000)}`;
      expect(outcomes.with[name]?.[index], context).toEqual(expected);
      expect(expected?.status, `${context} ${expected?.message}`).toBeLessThan(500);

      if (inAnOutage?.message.includes("failed calling webhook")) {
        tally.called++;
        continue;
      }
      expect(inAnOutage, context).toEqual(expected);
      if (expected && expected.status < 300) tally.skipped++;
    }
    expect(tally.called).toBeGreaterThan(0);
    expect(tally.skipped).toBeGreaterThan(0);
  });

  test("never errors", () => {
    expect(metrics).toContain("apiserver_admission_match_condition_exclusions_total{");
    expect(metrics.match(/^apiserver_admission_match_condition_evaluation_errors_total.*/gm)).toBeNull();
  });
});

// What the rules make of other objects, and of who writes.
import { describe, expect, test } from "vitest";
import { object, pod, workload, type Fields } from "../../../../test/library/objects.ts";
import { testRule } from "../../../index.ts";
import { findings } from "../testing/findings.ts";
import { deletionProtection } from "./deletion-protection.ts";
import { drainableBudgets } from "./drainable-budgets.ts";
import { rbacLimits } from "./rbac-limits.ts";
import { serviceTypes } from "./service-types.ts";

const codes = async (...given: Parameters<typeof findings>) => (await findings(...given)).map((it) => it.split(" ")[0]);

describe("rbac-limits", () => {
  const RBAC = "rbac.authorization.k8s.io/v1";
  const role = (name: string, fields: Fields, labels = {}) =>
    object(RBAC, "ClusterRole", { ...fields, metadata: { name, labels } });
  const allowing = (group: string, resource: string, verb: string, more = {}) => ({
    rules: [{ apiGroups: [group], resources: [resource], verbs: [verb], ...more }],
  });
  const aggregating = (matchLabels: Fields) => ({ aggregationRule: { clusterRoleSelectors: [{ matchLabels }] } });
  const binding = (name: string, group = "team", metadata = {}) =>
    object(RBAC, "ClusterRoleBinding", {
      metadata,
      roleRef: { kind: "ClusterRole", name },
      subjects: [{ kind: "Group", name: group }],
    });
  const state = [
    role("root", allowing("*", "*", "*"), { tier: "root" }),
    role("wrapper", aggregating({ tier: "root" }), { tier: "wrapper" }),
    role("binder", allowing("rbac.authorization.k8s.io", "clusterroles", "bind")),
    role("binds-view", allowing("rbac.authorization.k8s.io", "clusterroles", "bind", { resourceNames: ["view"] })),
    role("acts-as-accounts", allowing("", "serviceaccounts", "impersonate"), { tier: "tenant" }),
  ];

  test.for([
    ["admin", "system:authenticated", ["everyone"]],
    ["view", "system:serviceaccounts", ["everyone"]],
    ["view", "system:serviceaccounts:shop", []],
    ["system:discovery", "system:authenticated", []],
    ["root", "team", ["cluster-admin"]],
    ["wrapper", "team", ["cluster-admin"]],
    ["binder", "team", ["cluster-admin"]],
    ["binds-view", "team", []],
    ["acts-as-accounts", "team", []],
    ["not-yet-created", "team", []],
  ] as const)("binding %s to %s finds %j", async ([name, group, expected]) => {
    expect(await codes(rbacLimits, binding(name, group), { state })).toEqual(expected);
  });

  test.for([
    ["shop", allowing("*", "*", "*"), ["cluster-admin"]],
    ["shop", allowing("rbac.authorization.k8s.io", "roles", "escalate"), ["cluster-admin"]],
    ["shop", allowing("", "pods", "get"), []],
    ["other", allowing("*", "*", "*"), []],
  ] as const)("binding a Role that %s has with %j finds %j", async ([namespace, rules, expected]) => {
    const stored = object(RBAC, "Role", { ...rules, metadata: { name: "admin", namespace } });
    const bound = object(RBAC, "RoleBinding", {
      metadata: { namespace: "shop" },
      roleRef: { kind: "Role", name: "admin" },
      subjects: [{ kind: "Group", name: "team" }],
    });
    expect(await codes(rbacLimits, bound, { state: [stored] })).toEqual(expected);
  });

  test.for([
    [{ "kubernetes.io/bootstrapping": "rbac-defaults" }, ["aggregation"]],
    [{ tier: "wrapper" }, ["aggregation"]],
    [{ tier: "tenant" }, []],
  ] as const)("aggregating %j finds %j", async ([labels, expected]) => {
    expect(await codes(rbacLimits, role("new", aggregating(labels)), { state })).toEqual(expected);
  });

  test.for([
    [{ "rbac.authorization.k8s.io/aggregate-to-view": "true" }, false],
    [{ tier: "root" }, false],
    [{ owner: "platform" }, true],
  ] as const)("an old wildcard may gain the label %j: %s", async ([labels, allowed]) => {
    const [oldObject, next] = [{}, labels].map((given) => role("old", allowing("*", "*", "*"), given));
    expect(await testRule(rbacLimits, { object: next, oldObject, state })).toMatchObject({ allowed });
  });

  test("kubeadm's bindings are admitted, and nothing more under their names", async () => {
    const name = "kubeadm:bootstrap-signer-clusterinfo";
    const metadata = { name, namespace: "kube-public" };
    const subjects = [{ kind: "User", name: "system:anonymous" }];
    const info = object(RBAC, "RoleBinding", { metadata, roleRef: { kind: "Role", name }, subjects });
    const infoRole = (resource: string) =>
      object(RBAC, "Role", { metadata, ...allowing("", resource, "get", { resourceNames: ["cluster-info"] }) });
    const admins = (group: string) => binding("cluster-admin", group, { name: "kubeadm:cluster-admins" });
    for (const [given, expected] of [
      [info, []],
      [infoRole("configmaps"), []],
      [admins("kubeadm:cluster-admins"), []],
      [{ ...info, metadata: { name, namespace: "shop" } }, ["anonymous"]],
      [{ ...info, roleRef: { kind: "ClusterRole", name: "edit" } }, ["anonymous"]],
      [infoRole("secrets"), ["anonymous"]],
      [admins("team"), ["cluster-admin"]],
    ]) {
      expect(await codes(rbacLimits, given), JSON.stringify(given)).toEqual(expected);
    }
  });
});

describe("deletion-protection", () => {
  const labels = { "gatehouse.dev/protected": "true" };
  const volume = (policy: string, spec = {}, phase = "Bound") =>
    object("v1", "PersistentVolume", {
      metadata: { labels },
      spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace: "a", name: "data", uid: "1" }, ...spec },
      status: { phase },
    });
  const claim = (name: string) => object("v1", "PersistentVolumeClaim", { metadata: { name, namespace: "a" } });
  const namespace = (name: string) => object("v1", "Namespace", { metadata: { name } });

  test.for([
    [claim("data"), volume("Delete"), ["volume"]],
    [claim("data"), volume("Retain"), []],
    [claim("other"), volume("Delete"), []],
    [namespace("a"), volume("Delete"), ["volume"]],
    [namespace("b"), volume("Delete"), []],
    [namespace("a"), object("v1", "Secret", { metadata: { namespace: "a", labels } }), ["contents"]],
  ] as const)("deletion %# finds what would be lost", async ([going, held, expected]) => {
    expect(await codes(deletionProtection, going, { operation: "DELETE", state: [held] })).toEqual(expected);
  });

  test.for([
    [volume("Retain", {}, "Released"), volume("Delete"), ["volume"]],
    [volume("Retain"), volume("Delete"), []],
    [volume("Delete"), volume("Delete", { claimRef: { namespace: "a", name: "data", uid: "2" } }), ["volume"]],
  ] as const)("update %# of a volume finds whether it would be reclaimed", async ([oldObject, next, expected]) => {
    expect(await codes(deletionProtection, next, { oldObject })).toEqual(expected);
  });
});

test.for([
  [3, [3], "needs 3 Pods and its workloads have 3"],
  ["80%", [3], "needs 3 Pods and its workloads have 3"],
  [2, [], "No workload was found"],
  [2, [3], undefined],
  [3, [2, 2], undefined],
  [1, [0], undefined],
] as const)("a budget of %j over %j replicas warns: %s", async ([minAvailable, counts, text]) => {
  const state = counts.map((replicas, index) => {
    const made = workload(index ? "StatefulSet" : "Deployment", pod());
    return { ...made, spec: { ...made.spec, replicas } };
  });
  const spec = { minAvailable, selector: { matchLabels: { app: "web" } } };
  const budget = object("policy/v1", "PodDisruptionBudget", { spec });
  const warnings = text ? [expect.stringContaining(text)] : [];
  expect(await testRule(drainableBudgets, { object: budget, state })).toMatchObject({ allowed: true, warnings });
});

describe("service-types and an HTTP-01 solver", () => {
  const user = { username: "system:serviceaccount:cert-manager:cert-manager" };
  const solver = (spec = {}, labels: Fields = { "acme.cert-manager.io/http01-solver": "true" }) =>
    object("v1", "Service", { metadata: { labels }, spec: { type: "NodePort", ...spec } });

  test.for([
    ["cert-manager creates it", solver(), { user }, []],
    ["a tenant copies it", solver(), {}, ["type"]],
    ["an Issuer asks for a load balancer", solver({ type: "LoadBalancer" }), { user }, ["type"]],
    ["a tenant points it at its own Pods", solver({ selector: { app: "web" } }), { oldObject: solver() }, ["type"]],
    ["a tenant takes its label off", solver({}, {}), { oldObject: solver() }, ["type"]],
    ["a write leaves it as it is", solver(), { oldObject: solver() }, []],
  ] as const)("%s", async ([, given, write, expected]) => {
    expect(await codes(serviceTypes, given, write)).toEqual(expected);
  });
});

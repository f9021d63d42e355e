import { describe, expect, test } from "vitest";
import { object, type Fields } from "../../../../test/library/objects.ts";
import { testRule } from "../../../index.ts";
import { findings } from "../testing/findings.ts";
import { deletionProtection } from "./deletion-protection.ts";
import { drainableBudgets } from "./drainable-budgets.ts";
import { ingressSnippets } from "./ingress-snippets.ts";
import { rbacLimits } from "./rbac-limits.ts";
import { serviceTypes } from "./service-types.ts";

test.for([
  [{}, undefined, []],
  [{ externalIPs: [] }, undefined, []],
  [{ type: "NodePort" }, undefined, ["type spec.type"]],
  [{ type: "NodePort" }, ["NodePort"], []],
  [{}, ["LoadBalancer"], ["type spec.type"]],
  [{ externalIPs: ["192.0.2.1"] }, undefined, ["external-ips spec.externalIPs[0]"]],
] as const)("service-types on %j, with types %j, finds %j", async ([spec, types, expected]) => {
  expect(await findings(serviceTypes, object("v1", "Service", { spec }), { options: { types } })).toEqual(expected);
});

describe("ingress-snippets", () => {
  const ingress = (key: string, text = "return 200;") =>
    object("networking.k8s.io/v1", "Ingress", { metadata: { annotations: { [key]: text } } });

  test.for([
    ["nginx.ingress.kubernetes.io/configuration-snippet", true],
    ["nginx.org/server-snippets", true],
    ["haproxy.org/backend-config-snippet", true],
    ["haproxy-ingress.github.io/config-backend", true],
    ["nginx.ingress.kubernetes.io/rewrite-target", false],
    ["snippets.example.com/owner", false],
    ["example.com/config-hash", false],
  ] as const)("%s is a snippet: %s", async ([key, isSnippet]) => {
    const expected = isSnippet ? [`snippet metadata.annotations[${key}]`] : [];
    expect(await findings(ingressSnippets, ingress(key))).toEqual(expected);
  });

  test("an old snippet may stay, and may not change", async () => {
    const oldObject = ingress("nginx.org/server-snippets");
    expect(await findings(ingressSnippets, oldObject, { oldObject })).toEqual([]);
    expect(await findings(ingressSnippets, ingress("nginx.org/server-snippets", "x"), { oldObject })).toHaveLength(1);
  });
});

test.for([
  [{ maxUnavailable: 0 }, ["max-unavailable spec.maxUnavailable"]],
  [{ maxUnavailable: "0%" }, ["max-unavailable spec.maxUnavailable"]],
  [{ minAvailable: "100%" }, ["min-available spec.minAvailable"]],
  [{}, ["no-bound spec"]],
  [{ maxUnavailable: "1%" }, []],
  [{ minAvailable: 100 }, []],
  [{ minAvailable: 0 }, []],
  [{ maxUnavailable: 0, selector: undefined }, []],
] as const)("drainable-budgets on %j finds %j", async ([spec, expected]) => {
  const budget = object("policy/v1", "PodDisruptionBudget", { spec: { selector: {}, ...spec } });
  expect(await findings(drainableBudgets, budget)).toEqual(expected);
});

describe("rbac-limits", () => {
  const RBAC = "rbac.authorization.k8s.io/v1";
  const role = (rule: Fields) =>
    object(RBAC, "ClusterRole", { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"], ...rule }] });
  const binding = (kind: string, name: string, ...subjects: Fields[]) =>
    object(RBAC, "RoleBinding", { roleRef: { kind, name }, subjects });
  const [ada, bob] = [
    { kind: "User", name: "ada" },
    { kind: "User", name: "bob" },
  ] as const;

  test.for([
    [role({}), []],
    [object(RBAC, "Role", { rules: null }), []],
    [role({ apiGroups: ["*"] }), ["wildcard rules[0].apiGroups[0]"]],
    [role({ resources: ["pods", "*/scale"] }), ["wildcard rules[0].resources[1]"]],
    [role({ verbs: ["*"] }), ["wildcard rules[0].verbs[0]"]],
    [role({ nonResourceURLs: ["/healthz/*", "/*"] }), ["wildcard rules[0].nonResourceURLs[1]"]],
    ...["escalate", "bind", "impersonate"].map((verb) => [role({ verbs: [verb] }), ["escalation rules[0].verbs[0]"]]),
    [binding("ClusterRole", "cluster-admin", ada), ["cluster-admin roleRef.name"]],
    [binding("Role", "cluster-admin", ada), []],
    [binding("Role", "a", ada, { kind: "User", name: "system:anonymous" }), ["anonymous subjects[1].name"]],
    [binding("Role", "a", { kind: "Group", name: "system:unauthenticated" }), ["anonymous subjects[0].name"]],
  ] as [Fields, string[]][])("case %# finds its violations", async ([given, expected]) => {
    expect(await findings(rbacLimits, given)).toEqual(expected);
  });

  test("an old binding to cluster-admin may lose subjects, and gain none", async () => {
    const [one, two] = [
      binding("ClusterRole", "cluster-admin", ada),
      binding("ClusterRole", "cluster-admin", ada, bob),
    ];
    expect(await findings(rbacLimits, one, { oldObject: two })).toEqual([]);
    expect(await findings(rbacLimits, two, { oldObject: one })).toHaveLength(1);
  });

  test("an old wildcard may not be carried to other resources", async () => {
    const [narrow, wide] = [role({ verbs: ["*"] }), role({ verbs: ["*"], resources: ["pods", "secrets"] })];
    expect(await findings(rbacLimits, narrow, { oldObject: wide })).toEqual([]);
    expect(await findings(rbacLimits, wide, { oldObject: narrow })).toHaveLength(1);
  });

  const grant = (group: string, resource: string, verb: string, ...resourceNames: string[]) => ({
    apiGroups: [group],
    resources: [resource],
    verbs: [verb],
    resourceNames,
  });
  const codesOfUpdate = async (from: Fields[], to: Fields[]) => {
    const [oldObject, next] = [from, to].map((rules) => object(RBAC, "ClusterRole", { rules }));
    return findings(rbacLimits, next as Fields, { oldObject });
  };

  test.for([
    ["another name", [grant("", "clusterroles", "bind", "view")], [grant("", "clusterroles", "bind", "cluster-admin")]],
    ["every name", [grant("", "secrets", "*", "one")], [grant("", "secrets", "*")]],
    [
      "what no one old rule granted",
      [grant("", "*", "get"), grant("", "pods", "*"), grant("x.io", "*", "*")],
      [grant("", "*", "*")],
    ],
  ] as [string, Fields[], Fields[]][])("an old violation may not be widened to %s", async ([, from, to]) => {
    expect(await codesOfUpdate(from, to)).not.toEqual([]);
    expect(await codesOfUpdate(from, from.toReversed())).toEqual([]);
  });

  test("an old wildcard may be narrowed to a group, or to a name", async () => {
    expect(await codesOfUpdate([grant("*", "*", "*")], [grant("apps", "*", "*", "web")])).toEqual([]);
  });

  test("the API server may restore its own roles", async () => {
    expect(await findings(rbacLimits, role({ verbs: ["*"] }), { user: { username: "system:apiserver" } })).toEqual([]);
  });
});

describe("deletion-protection", () => {
  const LABEL = "gatehouse.dev/protected";
  const AT_LABEL = `metadata.labels[${LABEL}]`;
  const labelled = (kind: string, value?: string, fields: Fields = {}, namespace = "shop") =>
    object("v1", kind, { ...fields, metadata: { namespace, labels: value === undefined ? {} : { [LABEL]: value } } });
  const shop = object("v1", "Namespace", { metadata: { name: "shop" } });

  test.for([
    ["true", [`protected ${AT_LABEL}`]],
    ["", [`protected ${AT_LABEL}`]],
    ["false", []],
    [undefined, []],
  ] as const)("deleting with the label at %j finds %j", async ([value, expected]) => {
    for (const kind of ["Secret", "PersistentVolumeClaim", "Namespace"]) {
      expect(await findings(deletionProtection, labelled(kind, value), { operation: "DELETE" })).toEqual(expected);
    }
  });

  test("a namespace is held by what is protected in it, and by nothing else", async () => {
    const state = [labelled("ConfigMap", "false"), labelled("ConfigMap", "true", {}, "bank")];
    expect(await findings(deletionProtection, shop, { operation: "DELETE", state })).toEqual([]);

    state.push(labelled("PersistentVolumeClaim", "true"));
    const { violations } = await testRule(deletionProtection, { object: shop, operation: "DELETE", state });
    expect(violations).toMatchObject([
      {
        code: "contents",
        message: "This namespace holds the protected PersistentVolumeClaim web.",
        remedy: `To end the protection, first run: kubectl label --overwrite persistentvolumeclaim web -n shop ${LABEL}=false`,
      },
    ]);
  });

  test.for([
    ["changes the data", labelled("ConfigMap", "true", { data: { a: "1" } }), []],
    ["only removes the label", labelled("ConfigMap"), [`unprotected ${AT_LABEL}`]],
    ["only sets it to false", labelled("ConfigMap", "false"), []],
    [
      "changes the data and lacks the label",
      labelled("ConfigMap", undefined, { data: {} }),
      [`unprotected ${AT_LABEL}`],
    ],
  ] as const)("an update that %s", async ([, next, expected]) => {
    expect(await findings(deletionProtection, next, { oldObject: labelled("ConfigMap", "true") })).toEqual(expected);
  });
});

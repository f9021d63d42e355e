import { expect, test } from "vitest";
import { gatehouseInProcess } from "../../../../test/in-process.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { classic, deny, on as matching } from "../testing/classic.ts";
import {
  applying,
  configMap,
  DEPLOYMENT,
  exception,
  jsonPatch,
  mutating,
  namespace,
  on,
  POD,
  validating,
  yaml,
} from "../testing/objects.ts";

function check(policies, objects, args = [], files = {}) {
  const cwd = folderOf({ "policies/all.yaml": yaml(...policies), "in.yaml": yaml(...objects), ...files });
  return gatehouseInProcess(["check", "--policies", "policies", "in.yaml", ...args], { cwd });
}

async function resultsOf(policies, objects, args = [], files = {}) {
  const { stdout, stderr } = await check(policies, objects, ["-o", "json", "--show-mutations", ...args], files);
  expect(stderr).toBe("");
  return JSON.parse(stdout).results;
}

test("a refusal shows the policy's message and name", async () => {
  expect(await check([validating("team", "has(object.metadata.labels.team)")], [DEPLOYMENT])).toMatchObject({
    status: 1,
    stdout:
      "in.yaml:1: error: Deployment shop/front: team says no. [team/validation-0]\nFailed: 1 object, 1 refused.\n",
  });
});

test("policies of one name all run, each in its own mode, and a tenant's in its own namespace", async () => {
  const auditAnnotations = [{ key: "who", valueExpression: "object.metadata.name" }];
  const policies = [
    validating("pod-security", "false", { validationActions: ["Audit"], auditAnnotations }),
    validating("pod-security", "false", { validationActions: ["Warn"] }, "NamespacedValidatingPolicy"),
  ];
  const elsewhere = { ...POD, metadata: { name: "web" } };
  const audited = { rule: "pod-security:ValidatingPolicy", mode: "audit", properties: { who: "web" } };
  expect(await resultsOf(policies, [POD, elsewhere])).toMatchObject([
    {
      verdict: "admitted",
      violations: [{ rule: "pod-security:NamespacedValidatingPolicy:shop", mode: "warn" }, audited],
    },
    { verdict: "admitted", violations: [audited] },
  ]);
});

test.for([
  [{}, "undecided"],
  [{ failurePolicy: "Ignore" }, "admitted"],
  [{ validationActions: ["Audit"] }, "admitted"],
])("an expression that fails under %o leaves the write %s", async ([spec, verdict]) => {
  expect(await resultsOf([validating("a", "object.none", spec)], [POD])).toMatchObject([{ verdict, failures: [{}] }]);
});

test("a wildcard reaches custom kinds, and spares Leases", async () => {
  const all = validating("all", "false", on(["*"], { apiGroups: ["*"], apiVersions: ["*"] }));
  const widget = { apiVersion: "example.test/v3", kind: "Widget", metadata: { name: "a" } };
  const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "a" } };
  const results = await resultsOf([all], [widget, namespace("shop"), lease]);
  expect(results.map(({ verdict }) => verdict)).toEqual(["refused", "refused", "admitted"]);
});

test("lookups see the manifests and the policies' files, and an exception counts", async () => {
  const expression = "resource.Get('v1', 'configmaps', 'shop', 'a').data.tier == namespaceObject.metadata.labels.tier";
  const policies = [validating("a", expression), configMap("a", { tier: "gold" })];
  const verdictIn = async (tier, more = []) =>
    (await resultsOf([...policies, ...more], [POD, namespace("shop", { tier })]))[0].verdict;
  expect(await verdictIn("gold")).toBe("admitted");
  expect(await verdictIn("tin")).toBe("refused");
  expect(await verdictIn("tin", [exception("a", "object.metadata.name == 'web'")])).toBe("admitted");
});

test("a CRD gives its kind's plural and scope", async () => {
  const spec = {
    group: "example.test",
    names: { kind: "Mouse", plural: "mice" },
    scope: "Cluster",
    versions: [{ name: "v1" }],
  };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "a" },
    spec,
  };
  const expression = "request.resource.resource == 'mice' && !has(object.metadata.namespace)";
  const policies = [validating("a", expression, on(["*"], { apiGroups: ["example.test"] })), crd];
  const mouse = { apiVersion: "example.test/v1", kind: "Mouse", metadata: { name: "a" } };
  expect(await resultsOf(policies, [mouse])).toMatchObject([{ judged: true, verdict: "admitted" }]);
});

test.for([
  [{ enabled: true }, 1],
  [{ enabled: true, exceptionNamespaces: ["shop"] }, 0],
  [{ enabled: true, files: ["policies"] }, 0],
  [{ enabled: true, mode: "audit" }, 0],
])("under the Config's %j, a Pod with an exception makes it exit %i", async ([policies, status]) => {
  const files = { "config.yaml": yaml({ policies }) };
  const given = [validating("a", "false"), exception("a", "true")];
  expect(await check(given, [POD], ["--config", "config.yaml"], files)).toMatchObject({ status });
});

test("a list of objects can be narrowed by labels", async () => {
  const counting = validating("a", "resource.List('v1', 'configmaps', '', {'x': 'y'}).items.size() == 1");
  const policies = [counting, configMap("a", {}, { labels: { x: "y" } }), configMap("b")];
  expect(await resultsOf(policies, [POD])).toMatchObject([{ verdict: "admitted" }]);
});

test("updates and deletions are judged, with no ratchet", async () => {
  const policies = [
    validating("a", "oldObject.data.locked != 'yes'", on(["configmaps"], { operations: ["UPDATE", "DELETE"] })),
  ];
  const [a, b] = ["a", "b"].map((name) => configMap(name, { locked: "yes" }));
  expect(await resultsOf(policies, [a], ["--old", "old.yaml"], { "old.yaml": yaml(a, b) })).toMatchObject([
    { operation: "UPDATE", verdict: "refused" },
    { operation: "DELETE", verdict: "refused" },
  ]);
});

test.for([
  ["Never", "ab"],
  ["IfNeeded", "aba"],
])("mutators run once and by name, and under %s the trail is %s", async ([reinvocationPolicy, trail]) => {
  const appending = (name, spec) =>
    mutating(name, jsonPatch(`JSONPatch{op: "add", path: "/data/trail", value: object.data.trail + "${name}"}`), {
      ...on(["configmaps"]),
      ...spec,
    });
  const policies = [
    appending("b"),
    appending("a", { reinvocationPolicy }),
    validating("c", `object.data.trail == '${trail}'`, on(["configmaps"])),
  ];
  expect(await resultsOf(policies, [configMap("a", { trail: "" })])).toMatchObject([{ verdict: "admitted" }]);
});

test("a patch holds only what changed", async () => {
  const containers =
    'Object.spec.containers{name: "first", image: "a"}, Object.spec.containers{name: "app", image: "b"}';
  const [{ patch }] = await resultsOf(
    [mutating("a", applying(`Object{spec: Object.spec{containers: [${containers}]}}`))],
    [POD],
  );
  expect(patch).toEqual([
    { op: "add", path: "/spec/containers/0", value: { name: "first", image: "a" } },
    { op: "replace", path: "/spec/containers/1/image", value: "b" },
  ]);
});

test("a Pod rule judges a template as a policy will leave its Pods", async () => {
  const config = { rules: { "pinned-images": { mode: "enforce" } } };
  const pinning = mutating(
    "a",
    applying('Object{spec: Object.spec{containers: [Object.spec.containers{name: "app", image: "nginx:1.27"}]}}'),
    { autogen: { podControllers: { controllers: [] } } },
  );
  const files = { "config.yaml": yaml({ apiVersion: "gatehouse.dev/v1alpha1", kind: "Config", ...config }) };
  const verdictUnder = async (one) =>
    (await resultsOf([one], [DEPLOYMENT], ["--config", "config.yaml"], files))[0].verdict;
  expect(await verdictUnder(validating("a", "true"))).toBe("refused");
  expect(await verdictUnder(pinning)).toBe("admitted");
});

test.for([
  ["all.yaml:1: ValidatingPolicy a: spec.validations[0].expression: 1:4", [validating("a", "1 +")]],
  ["does not run a SecretPolicy", [{ apiVersion: "kyverno.io/v1", kind: "SecretPolicy", metadata: { name: "a" } }]],
  ["ValidatingPolicy a is also at", [validating("a", "true"), validating("a", "false")]],
  ["PolicyException for-a: spec.typo", [validating("a", "true"), exception("a", "true", { typo: 1 })]],
  ["there is no policy in policies", [configMap("a")]],
])("it exits 2, and says: %s", async ([message, policies]) => {
  expect(await check(policies, [POD])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test.for([
  ["has no binding", validating("a", "false", {}, "ValidatingAdmissionPolicy")],
  ["is in JSON mode", validating("a", "false", { evaluation: { mode: "JSON" } })],
  [
    '"Deployment" is no controller',
    validating("a", "false", { autogen: { podControllers: { controllers: ["Deployment"] } } }),
  ],
])("a policy that judges less than it seems to gets a warning: %s", async ([message, one]) => {
  expect(await check([one], [DEPLOYMENT])).toMatchObject({ status: 0, stderr: expect.stringContaining(message) });
});

test("a tenant's policy that reads another namespace is refused, as in a cluster", async () => {
  const reading = (from) =>
    classic(
      "nosy",
      { context: [{ name: "it", configMap: { name: "a", namespace: from } }], ...deny() },
      { namespace: "shop" },
    );
  expect(await check([reading("other")], [POD])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(
      "all.yaml:1: Policy nosy: spec.rules[0].context[0].configMap: A namespaced policy cannot read outside",
    ),
  });
  expect(await check([reading("shop")], [POD])).toMatchObject({ status: 1 });
});

test("podSecurity names the field that has the wrong type", async () => {
  const policy = classic("pss", { validate: { podSecurity: { level: "baseline" } } });
  const [{ failures }] = await resultsOf([policy], [{ ...POD, spec: { ...POD.spec, volumes: { name: "data" } } }]);
  expect(failures[0].reason).toContain("spec.volumes: Invalid input: expected array");
});

test("explain lists a rule that judges only a Pod's lists, on a custom workload too", async () => {
  const foreach = [{ list: "request.object.spec.containers", pattern: { image: "!*:latest" } }];
  const policy = classic("tags", { match: matching("Pod", { namespaces: ["shop"] }), validate: { foreach } });
  const workloads = [{ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" }];
  const cwd = folderOf({
    "policy.yaml": yaml(policy),
    "config.yaml": yaml({ apiVersion: "gatehouse.dev/v1alpha1", kind: "Config", workloads }),
  });
  async function applyingIn(name) {
    const args = ["explain", "--policies=policy.yaml", "--config=config.yaml", "-n", name];
    return (await gatehouseInProcess(args, { cwd })).stdout.split("Rules left out")[0];
  }
  expect(await applyingIn("shop")).toMatch(/autogen-rule-0: enforce\n.*Rollout[^]*tags:ClusterPolicy:rule-0: enforce/);
  expect(await applyingIn("other")).not.toContain("tags:");
});

import { expect, test } from "vitest";
import { gatehouseInProcess } from "../../../../test/in-process.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { addLabel, classic, deny, equals } from "../testing/classic.ts";
import { binding, configMap, jsonPatch, mutating, on, POD, policy, validating, yaml } from "../testing/objects.ts";

const LABELLED = { ...POD, metadata: { ...POD.metadata, labels: { app: "web", team: "a" } } };
const POLICIES = [
  validating("a", "has(object.metadata.labels.team) && !has(object.spec.dnsPolicy)"),
  mutating("m", jsonPatch('JSONPatch{op: "add", path: "/metadata/labels/team", value: "a"}')),
];

function run(fields, files = {}) {
  const suite = { policies: ["../policies.yaml"], resources: ["resources.yaml"], ...fields };
  const cwd = folderOf({
    "policies.yaml": yaml(...POLICIES),
    ".test/kyverno-test.yaml": yaml(suite),
    ".test/resources.yaml": yaml(POD, configMap("settings")),
    ".test/patched.yaml": yaml(LABELLED),
    ...files,
  });
  return gatehouseInProcess(["test", "."], { cwd });
}

const expecting = (more) => ({ results: [{ policy: "a", kind: "Pod", resources: ["web"], result: "pass", ...more }] });

test.for([
  [0, "Passed: 1 suite, 1 result as expected.\n", expecting()],
  [0, "1 result as expected.", expecting({ resources: [], resourceSpecs: [{ kind: "Pod", namespace: "shop" }] })],
  [0, "1 result as expected.", expecting({ resources: ["shop/web"], isVALIDATINGPolicy: true })],
  [0, "1 result as expected.", expecting({ resources: ["settings"], result: "skip" })],
  [0, "1 result as expected.", expecting({ policy: "m", patchedResources: "patched.yaml" })],
  [
    0,
    "1 result as expected.",
    { checks: [{ match: { policy: { metadata: { name: "a" } } }, assert: { status: "pass" } }] },
  ],
  [0, "1 result as expected.", expecting({ policy: "default/a" })],
  [0, "1 result as expected.", expecting({ policy: "m", result: "fail", patchedResources: "resources.yaml" })],
  [1, "expected fail, but got pass", expecting({ policy: "m", result: "fail", patchedResources: "patched.yaml" })],
  [0, "1 result as expected.", expecting({ resources: ["settings"], result: "skip", patchedResources: "none.yaml" })],
  [0, "warning: a: there is no resource wbe", expecting({ resources: ["wbe"] })],
  [0, "warning: a: there is no rule typo", expecting({ rule: "typo" })],
  [0, "warning: a: ConfigMap shop/settings: the policy does not match it", expecting({ resources: ["settings"] })],
  [1, "kyverno-test.yaml:1: failed: a: Pod shop/web: expected fail, but got pass", expecting({ result: "fail" })],
  [1, "+     team: a", expecting({ policy: "m", patchedResources: "resources.yaml" })],
  [1, "there is no policy b", expecting({ policy: "b" })],
  [1, "the check does not hold", { checks: [{ error: { status: "pass" } }] }],
  [2, 'Did you mean "result"', expecting({ reslut: "pass" })],
  [1, "generates nothing", expecting({ generatedResource: "resources.yaml" })],
  [
    0,
    "1 result as expected.",
    { checks: [{ match: { policy: { "(metadata.name == 'a')": true } }, assert: { "(length(status))": 4 } }] },
  ],
  [1, "the check does not hold", { checks: [{ assert: { "(length(status))": 1 } }] }],
  [2, "There is no function", { checks: [{ assert: { "(lenght(status))": 1 } }] }],
  [2, "cannot read .test/none.yaml", { ...expecting(), resources: ["none.yaml"] }],
  [2, "it expects nothing", {}],
])("it exits %i and says: %s", async ([status, said, fields]) => {
  expect(await run(fields)).toMatchObject({ status, stdout: expect.stringContaining(said) });
});

test("a folder with no test is an error", async () => {
  const { status, stderr } = await gatehouseInProcess(["test", folderOf({})]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("no kyverno-test.yaml") });
});

test("a test's users, namespaces, parameters, CRDs, subresources and payload reach its policies", async () => {
  const paramKind = { apiVersion: "v1", kind: "ConfigMap" };
  const native = validating("params", "params.data.ok == 'yes'", { paramKind }, "ValidatingAdmissionPolicy");
  const policies = [
    native,
    binding(native, { paramRef: { name: "limits" } }),
    validating("user", "request.userInfo.groups == ['ops'] && namespaceObject.metadata.labels.tier == 'gold'"),
    validating("crd", "resource.List('example.test/v1', 'mice', '').items.size() == 1"),
    validating("exec", "object.command == ['ls']", on(["pods/exec"])),
    policy("ValidatingPolicy", "json", {
      evaluation: { mode: "JSON" },
      validations: [{ expression: "object.a == 1" }],
    }),
  ];
  const names = { kind: "Mouse", plural: "mice" };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    spec: { group: "example.test", names, scope: "Cluster", versions: [{ name: "v1" }] },
  };
  const mouse = { apiVersion: "example.test/v1", kind: "Mouse", metadata: { name: "a" } };
  const exec = { apiVersion: "v1", kind: "PodExecOptions", metadata: { name: "shell" }, command: ["ls"] };
  const subresource = { name: "pods/exec", kind: "PodExecOptions" };
  const passing = (name, resource = "web") => ({ policy: name, resources: [resource], result: "pass" });
  const { stdout } = await run(
    {
      userinfo: "user.yaml",
      paramResources: ["params.yaml"],
      clusterResources: ["cluster.yaml"],
      jsonPayload: "payload.json",
      values: {
        namespaceSelector: [{ name: "shop", labels: { tier: "gold" } }],
        subresources: [{ subresource, parentResource: { name: "pods", kind: "Pod", version: "v1" } }],
      },
      results: [
        passing("params"),
        passing("user"),
        passing("crd"),
        passing("exec", "shell"),
        passing("json", "payload.json"),
      ],
    },
    {
      "policies.yaml": yaml(...policies),
      ".test/resources.yaml": yaml(POD, exec),
      ".test/user.yaml": yaml({ userInfo: { groups: ["ops"] } }),
      ".test/params.yaml": yaml(configMap("limits", { ok: "yes" })),
      ".test/cluster.yaml": yaml({ spec: { crds: ["crd.yaml"], resources: [mouse] } }),
      ".test/crd.yaml": yaml(crd),
      ".test/payload.json": '{ "a": 1 }',
    },
  );
  expect(stdout).toBe("Passed: 1 suite, 5 results as expected.\n");
});

const resultOf = (name, result, more = {}) => ({ policy: name, resources: ["web"], result, ...more });
const withLabels = (labels) => yaml({ ...POD, metadata: { ...POD.metadata, labels: { app: "web", ...labels } } });

test("classic policies run first, and each is compared as it left the object", async () => {
  const lacksTeam = deny(equals("{{ request.object.metadata.labels.team || '' }}", ""));
  const classics = [classic("x", addLabel("x", "1")), classic("y", addLabel("y", "2")), classic("team", lacksTeam)];
  const results = [
    resultOf("x", "pass", { patchedResources: "x.yaml" }),
    resultOf("y", "pass", { patchedResources: "y.yaml" }),
    resultOf("m", "pass", { patchedResources: "m.yaml" }),
    resultOf("team", "fail"),
    resultOf("a", "pass"),
  ];
  const files = {
    "policies.yaml": yaml(...POLICIES, ...classics),
    ".test/x.yaml": withLabels({ x: "1" }),
    ".test/y.yaml": withLabels({ x: "1", y: "2" }),
    ".test/m.yaml": withLabels({ x: "1", y: "2", team: "a" }),
  };
  expect((await run({ results }, files)).stdout).toBe("Passed: 1 suite, 5 results as expected.\n");
});

test("a classic rule's error stands for a failure, with a warning", async () => {
  const files = { "policies.yaml": yaml(classic("a", deny(equals("{{ request.object.spec.none }}", "")))) };
  expect(await run(expecting({ result: "fail" }), files)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("warning: a: Pod shop/web: expected fail, but got error"),
  });
});

test("labels and annotations need not be text", async () => {
  const numbered = (object) => ({ ...object, metadata: { ...object.metadata, annotations: { version: 1.6 } } });
  const files = {
    "policies.yaml": yaml(...POLICIES.map(numbered)),
    ".test/resources.yaml": yaml(numbered(POD)),
    ".test/patched.yaml": yaml(numbered(LABELLED)),
  };
  const { stdout } = await run(expecting({ policy: "m", patchedResources: "patched.yaml" }), files);
  expect(stdout).toBe("Passed: 1 suite, 1 result as expected.\n");
});

test("of two resources with one name, only the first runs", async () => {
  const files = { ".test/resources.yaml": yaml(POD, { ...POD, spec: { dnsPolicy: "None" } }) };
  expect((await run(expecting(), files)).stdout).toBe("Passed: 1 suite, 1 result as expected.\n");
});

test("lookups find what they do in Kyverno's CLI", async () => {
  const paramKind = { apiVersion: "example.test/v1", kind: "Limit" };
  const native = validating("params", "params.most == 3", { paramKind }, "ValidatingAdmissionPolicy");
  const policies = [
    native,
    binding(native, { paramRef: { name: "limit" } }),
    validating("namespace", "namespaceObject == null"),
    validating("own", "resource.List('v1', 'configmaps', 'shop').items.size() == 1"),
  ];
  const results = ["params", "namespace", "own"].map((name) => resultOf(name, "pass"));
  const { stdout } = await run(
    { paramResources: ["params.yaml"], clusterResources: ["cluster.yaml"], results },
    {
      "policies.yaml": yaml(...policies),
      ".test/params.yaml": yaml({ ...paramKind, metadata: { name: "limit" }, most: 3 }),
      ".test/cluster.yaml": yaml({ spec: {} }),
    },
  );
  expect(stdout).toBe("Passed: 1 suite, 3 results as expected.\n");
});

test("in a suite with no parameters, a bound policy runs with none", async () => {
  const paramKind = { apiVersion: "v1", kind: "ConfigMap" };
  const native = validating("a", "params == null", { paramKind }, "ValidatingAdmissionPolicy");
  const bound = binding(native, { paramRef: { name: "limits", parameterNotFoundAction: "Allow" } });
  const { stdout } = await run(expecting(), { "policies.yaml": yaml(native, bound) });
  expect(stdout).toBe("Passed: 1 suite, 1 result as expected.\n");
});

test("a payload's numbers are doubles, and a DeletingPolicy judges it too", async () => {
  const deleting = (name, expression) =>
    policy("DeletingPolicy", name, {
      matchConstraints: undefined,
      schedule: "@daily",
      conditions: [{ name, expression }],
    });
  const policies = [
    validating("half", "object.a / 2.0 == 0.5", { evaluation: { mode: "JSON" } }),
    deleting("old", "object.a * 2.0 == 2.0"),
    deleting("new", "object.a == 2"),
  ];
  const results = Object.entries({ half: "pass", old: "pass", new: "fail" }).map(([name, result]) =>
    resultOf(name, result, { resources: ["payload.json"] }),
  );
  const files = { "policies.yaml": yaml(...policies), ".test/payload.json": '{ "a": 1 }' };
  const { stdout } = await run({ jsonPayload: "payload.json", results }, files);
  expect(stdout).toBe("Passed: 1 suite, 3 results as expected.\n");
});

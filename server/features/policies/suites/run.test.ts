import { expect, test } from "vitest";
import { gatehouseInProcess } from "../../../../test/in-process.ts";
import { folderOf } from "../../../../test/scratch.ts";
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

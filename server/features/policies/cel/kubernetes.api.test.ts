// The API server is the oracle for its own policies.
import { afterAll, beforeAll, expect, test } from "vitest";
import { gatehouseInProcess } from "../../../../test/in-process.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { startControlPlane } from "../../../dev/control-plane/control-plane.ts";
import { kinds } from "../../../kube/kinds.ts";
import { applyJsonPatch } from "../json-patch.ts";
import {
  applying,
  binding,
  configMap,
  jsonPatch,
  mutating,
  namespace,
  on,
  validating,
  yaml,
} from "../testing/objects.ts";

let plane;
beforeAll(async () => {
  const apiServerFlags = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
  ];
  plane = await startControlPlane({ apiServerFlags });
});
afterAll(() => plane?.stop());

const paramKind = { apiVersion: "v1", kind: "ConfigMap" };
const forCase = (name) => ({ objectSelector: { matchLabels: { case: name } } });

function bound(name, expression, spec = {}, bindingSpec = {}) {
  const policy = validating(name, expression, { ...on(["configmaps"]), ...spec }, "ValidatingAdmissionPolicy");
  return [policy, binding(policy, { matchResources: forCase(name), ...bindingSpec })];
}

const withParams = (name, paramRef) =>
  bound(
    name,
    "int(object.data.size) <= int(params.data.most)",
    { paramKind },
    { paramRef: { parameterNotFoundAction: "Deny", ...paramRef } },
  );

const MUTATOR = {
  ...mutating(
    "mutated",
    [
      applying('Object{data: {"most": params.data.most}}'),
      jsonPatch('JSONPatch{op: "add", path: "/data/keys", value: string(variables.keys)}'),
    ],
    {
      ...on(["configmaps"]),
      paramKind,
      reinvocationPolicy: "Never",
      variables: [{ name: "keys", expression: "size(object.data)" }],
    },
    "MutatingAdmissionPolicy",
  ),
  apiVersion: "admissionregistration.k8s.io/v1beta1",
};

const SETUP = [
  namespace("shop", { tier: "gold" }),
  configMap("wide", { most: "9" }, { labels: { limit: "yes" } }),
  configMap("narrow", { most: "3" }, { labels: { limit: "yes" } }),
  ...withParams("named", { name: "wide" }),
  ...withParams("selected", { selector: { matchLabels: { limit: "yes" } } }),
  ...withParams("missing", { name: "none" }),
  ...withParams("optional", { name: "none", parameterNotFoundAction: "Allow" }),
  ...bound("warned", "false", {}, { validationActions: ["Warn"] }),
  ...bound("failing", "object.none == 1"),
  ...bound("ignored", "object.none == 1", { failurePolicy: "Ignore" }),
  ...bound("conditional", "false", { matchConditions: [{ name: "large", expression: "int(object.data.size) > 4" }] }),
  ...bound("namespaced", "namespaceObject.metadata.labels.tier == 'gold' && oldObject == null"),
  bound("unbound", "false")[0],
  MUTATOR,
  binding(MUTATOR, { matchResources: forCase("mutated"), paramRef: { name: "wide", parameterNotFoundAction: "Deny" } }),
];

const CASES = "named selected missing optional warned failing ignored conditional namespaced mutated".split(" ");

test("check gives the API server's verdicts and objects", { timeout: 120_000 }, async () => {
  expect(await plane.kubectl(["create", "-f", "-"], { input: yaml(...SETUP) })).toMatchObject({ code: 0 });
  const objects = CASES.flatMap((name) =>
    ["1", "5", "10"].map((size) => configMap(`${name}-${size}`, { size }, { labels: { case: name } })),
  );
  const cwd = folderOf({ "policies.yaml": yaml(...SETUP), "in.yaml": yaml(...objects) });
  const args = ["check", "--policies", "policies.yaml", "in.yaml", "--show-mutations", "-o", "json"];
  const { results } = JSON.parse((await gatehouseInProcess(args, { cwd })).stdout);
  const ours = results.map(({ name, verdict, patch }, index) => {
    return [name, verdict === "admitted" ? applyJsonPatch(objects[index], patch).data : "refused"];
  });
  expect(ours).toContainEqual(["mutated-1", { size: "1", most: "9", keys: "2" }]);
  expect(ours).toContainEqual(["selected-5", "refused"]);

  const dryRun = (object) =>
    plane.client.create(kinds.ConfigMap, object, { dryRun: true }).then(
      ({ data }) => [object.metadata.name, data],
      () => [object.metadata.name, "refused"],
    );
  // The API server takes up its policies a moment after they are stored.
  await expect.poll(() => Promise.all(objects.map(dryRun)), { timeout: 30_000, interval: 500 }).toEqual(ours);
});

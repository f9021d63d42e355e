// `gatehouse test` for the rules that the controller runs.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { matching } from "../../../../test/policies/cluster.ts";
import { classic, forNamespaces, onKind } from "../../../../test/policies/generation.ts";
import { scratchDir } from "../../../../test/scratch.ts";
import { exitCodeOf, formatReports, runSuites } from "./run.ts";

const object = (kind, key, content = {}, labels?) => {
  const [name, namespace] = key.split("/").toReversed();
  return { apiVersion: "v1", kind, metadata: { name, namespace, labels }, ...content };
};
const map = (key, data, labels?) => object("ConfigMap", key, { data }, labels);
const cel = (kind, spec) => ({ apiVersion: "policies.kyverno.io/v1", kind, metadata: { name: "it" }, spec });
const generating = (generate, variables = []) =>
  cel("GeneratingPolicy", { matchConstraints: matching(["namespaces"]), variables, generate });
const TEAM = object("Namespace", "team");

async function run(policy, { resources = [TEAM], others = [], wanted = [], ...result }) {
  const dir = scratchDir();
  const write = (name, documents) => (
    writeFileSync(join(dir, name), documents.map((one) => stringify(one, { version: "1.1" })).join("---\n")),
    name
  );
  write("wanted.yaml", wanted);
  write("kyverno-test.yaml", [
    {
      policies: [write("policy.yaml", [policy])],
      resources: [write("resources.yaml", resources)],
      ...(others.length > 0 && !result.cloneSourceResource && { targetResources: ["others.yaml"] }),
      results: [
        {
          policy: "it",
          result: "pass",
          resources: result.names ?? [resources[0].metadata.name],
          ...result,
          names: undefined,
        },
      ],
    },
  ]);
  write("others.yaml", others);
  const reports = await runSuites([dir]);
  return { code: exitCodeOf(reports), text: formatReports(reports) };
}

/** The suite passes with no warning, and fails once any one of the wanted objects is changed. */
async function expectExactly(policy, suite) {
  expect((await run(policy, suite)).text).toBe("Passed: 1 suite, 1 result as expected.\n");
  for (const spoilt of suite.wanted) {
    const wanted = suite.wanted.map((one) => (one === spoilt ? { ...one, extra: 1 } : one));
    expect(await run(policy, { ...suite, wanted })).toMatchObject({
      code: 1,
      text: expect.stringContaining("differs from wanted.yaml"),
    });
  }
}

const generated = { generatedResource: "wanted.yaml" };
const SOURCES = [map("src/a", { a: "1" }, { copy: "yes" }), map("src/b", { b: "2" })];
const cloned = { ...generated, cloneSourceResource: "others.yaml", others: SOURCES };

test.each([
  [
    "data",
    { kind: "ConfigMap", name: "m", data: { data: { of: "{{request.object.metadata.name}}" } } },
    generated,
    [map("team/m", { of: "team" })],
  ],
  [
    "a clone",
    { kind: "ConfigMap", name: "m", clone: { namespace: "src", name: "b" } },
    cloned,
    [map("team/m", { b: "2" })],
  ],
  [
    "a list of clones",
    { cloneList: { namespace: "src", kinds: ["v1/ConfigMap"], selector: { matchLabels: { copy: "yes" } } } },
    cloned,
    [map("team/a", { a: "1" }, { copy: "yes" })],
  ],
  [
    "each element",
    {
      foreach: [
        {
          list: "['x', 'y']",
          apiVersion: "v1",
          kind: "ConfigMap",
          namespace: "team",
          name: "{{element}}",
          data: { data: { at: "n{{elementIndex}}" } },
        },
      ],
    },
    generated,
    [map("team/x", { at: "n0" }), map("team/y", { at: "n1" })],
  ],
])("a classic rule generates %s", (_, generate, suite, wanted) =>
  expectExactly(classic("it", [forNamespaces("", generate)]), { ...suite, wanted }),
);

test("a result may name the generated object in place of its trigger", async () => {
  const policy = classic("it", [forNamespaces("", { kind: "ConfigMap", name: "m", data: { data: { a: "1" } } })]);
  const codeOf = async (a) => (await run(policy, { ...generated, names: ["m"], wanted: [map("team/m", { a })] })).code;
  expect([await codeOf("1"), await codeOf("2")]).toEqual([0, 1]);
});

test("a rule that generates nothing is a warning, since Kyverno checks nothing of it", async () => {
  const clone = { kind: "ConfigMap", name: "m", clone: { namespace: "src", name: "none" } };
  expect(await run(classic("it", [forNamespaces("", clone)]), {})).toMatchObject({
    code: 0,
    text: expect.stringContaining("warning: it: Namespace team: expected pass, but got error"),
  });
});

test("a GeneratingPolicy clones a list, and a template's values stay data", async () => {
  const variables = [{ name: "all", expression: "resource.List('v1', 'configmaps', 'src')" }];
  const clones = generating([{ expression: "generator.Apply(object.metadata.name, [variables.all])" }], variables);
  await expectExactly(clones, {
    ...cloned,
    wanted: [map("team/a", { a: "1" }, { copy: "yes" }), map("team/b", { b: "2" })],
  });

  const value = String.raw`apiVersion: v1
kind: ConfigMap
metadata:
  name: m-(( size(object.metadata.name) ))
  namespace: (( object.metadata.name ))
  labels: (( {"a": "))"} ))
data:
  text: (( "x\nkind: Secret" ))
  plain: \(( kept ))`;
  const wanted = [map("team/m-4", { text: "x\nkind: Secret", plain: "(( kept ))" }, { a: "))" })];
  await expectExactly(generating([{ template: { interpolate: "cel", value } }]), { ...generated, wanted });
});

test("a result may name a target or its trigger", async () => {
  const others = [map("team/one", { a: "1" }), map("team/two", { a: "2" })];
  const suite = { others, patchedResources: "wanted.yaml", wanted: [map("team/one", { a: "1", by: "team" })] };
  const preconditions = [{ key: "{{ target.data.a }}", operator: "Equals", value: "1" }];
  const targets = [
    { apiVersion: "v1", kind: "ConfigMap", namespace: "{{request.object.metadata.name}}", preconditions },
  ];
  const mutate = { targets, patchStrategicMerge: { data: { by: "{{request.object.metadata.name}}" } } };
  const expression = "Object{data: {'by': variables.trigger}}";
  const inCel = cel("MutatingPolicy", {
    matchConstraints: matching(["namespaces"]),
    variables: [{ name: "trigger", expression: "string(object.metadata.name)" }],
    targetMatchConstraints: { resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }] },
    targetMatchConditions: [{ name: "first", expression: "object.data.a == '1'" }],
    mutations: [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }],
  });
  for (const policy of [classic("it", [{ match: onKind("Namespace"), mutate }]), inCel]) {
    await expectExactly(policy, suite);
    await expectExactly(policy, { ...suite, names: ["team/one"] });
  }
});

test("an object passes a DeletingPolicy if it would be deleted", async () => {
  const policy = cel("DeletingPolicy", {
    schedule: "@daily",
    matchConstraints: matching(["configmaps"]),
    conditions: [{ name: "a", expression: "has(object.data.a)" }],
  });
  const codeOf = async (resource, result) => (await run(policy, { resources: [resource], result })).code;
  expect(await Promise.all(SOURCES.flatMap((one) => [codeOf(one, "pass"), codeOf(one, "fail")]))).toEqual([0, 1, 1, 0]);
});

test.each([
  [classic("it", [forNamespaces("", { kind: "{{request.name}}", name: "a" })]), "generate.kind: It has a variable"],
  [
    classic("it", [forNamespaces("", { kind: "Secret", name: "a", data: {}, clone: { name: "a" } })]),
    "generate.clone: There is also data",
  ],
  [
    classic("it", [forNamespaces("", { kind: "Secret", name: "a", synchronise: true })]),
    "generate.synchronise: unknown field",
  ],
  [generating([{ template: { interpolate: "cel", value: "a: (( 1" } }]), "template.value: A (( has no ))"],
  [
    cel("DeletingPolicy", { schedule: "61 * * * *", matchConstraints: matching(["pods"]) }),
    "spec.schedule: Write it as cron does",
  ],
])("what cannot run is refused by its field: %#", async (policy, problem) => {
  expect(await run(policy, {})).toMatchObject({ code: 2, text: expect.stringContaining(problem) });
});

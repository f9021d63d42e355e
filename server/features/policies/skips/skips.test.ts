import * as k8s from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { parseConfig } from "../../../../test/config.ts";
import { pod } from "../../../../test/library/objects.ts";
import { COMPILED_BUDGET } from "../../../entries/budget.ts";
import { skipOfAll } from "../../../entries/compiled-skips.ts";
import { conditionsFor } from "../../../entries/conditions.ts";
import { kinds } from "../../../kube/kinds.ts";
import { compilePolicy } from "../compile.ts";
import { servedAmong } from "../offline/served.ts";
import { classic } from "../testing/classic.ts";
import { applying, mutating, on, validating } from "../testing/objects.ts";
import { activateWithSkips } from "./activate.ts";
import { describeSkip } from "./describe.ts";
import { itemShape, POD, typeOfShape } from "./shapes.ts";
import { requestFor, targetsOf } from "./testing/writes.ts";

const compile = (object) => compilePolicy(object, { served: servedAmong([]) });
const onPods = (object) => targetsOf(compile(object)).find(({ match }) => match.resource.kind === "Pod");
const textOfAll = (targets) =>
  skipOfAll(
    targets.map(({ skip, match }) => ({ skip, operations: match.operations, reach: "true" })),
    ["CREATE", "UPDATE"],
  ).text;

const named = { matchConditions: [{ name: "it", expression: "request.name == 'web'" }] };
const marks = applying("Object{metadata: Object.metadata{labels: {'a': 'b'}}}");
const withLookup = {
  apiVersion: "kyverno.io/v1",
  kind: "ClusterPolicy",
  metadata: { name: "it" },
  spec: {
    rules: [
      {
        name: "it",
        match: { any: [{ resources: { kinds: ["Pod"], namespaces: ["shop"] } }] },
        context: [{ name: "limits", configMap: { name: "limits", namespace: "shop" } }],
        validate: { pattern: { spec: { priorityClassName: "{{ limits.data.class }}" } } },
      },
    ],
  },
};

test.for([
  [validating("it", "!has(object.spec.hostPID)"), "compliant", undefined],
  [validating("it", "!has(object.spec.hostPID) || namespaceObject.metadata.name == 'a'"), "compliant", undefined],
  [validating("it", "namespaceObject.metadata.name == 'a'"), "none", "cannot evaluate namespaceObject"],
  [validating("it", "isSemver(object.metadata.name)", named), "left-out", "cannot evaluate isSemver()"],
  [validating("it", "false"), "none", "refuses all that it matches"],
  [validating("it", "true", {}, "NamespacedValidatingPolicy"), "none", "tenant"],
  [validating("it", "1 +", named), "none", "errors"],
  [mutating("it", marks, named), "left-out", "would change"],
  [withLookup, "left-out", "the lookup limits"],
])("a rule says what it skips, and why not more: %#", ([object, skips, reason]) => {
  const policy = compile(object);
  expect(describeSkip(policy, policy.rules[0])).toEqual({ skips, reason: reason && expect.stringContaining(reason) });
});

test("a mutator that would be called again is not skipped for an object that a later webhook may change", () => {
  const matchConstraints = { ...on(["pods"]).matchConstraints, objectSelector: { matchLabels: { mesh: "on" } } };
  const skips = (reinvocationPolicy) =>
    onPods(mutating("it", marks, { matchConstraints, reinvocationPolicy })).skips(requestFor(kinds.Pod, pod()));
  expect([skips("Never"), skips("IfNeeded")]).toEqual([true, false]);
});

test.for([
  classic("it", { validate: { pattern: { spec: { "=(hostPID)": false } } } }),
  validating("it", "!has(object.spec.hostPID)"),
])("a custom workload is never skipped by a $kind, whose text is about other kinds", (object) => {
  const config = parseConfig({ workloads: [{ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" }] });
  const rules = activateWithSkips(compile(object), config, { worldOf: () => ({}) });
  const [rollouts, deployments] = ["Rollout", "Deployment"].map((kind) =>
    rules.find(({ resource }) => resource.kind === kind),
  );
  expect(rollouts.skip?.whole()).toBeUndefined();
  expect(rollouts.whyNoSkip()).toContain("custom workload");
  expect([deployments.skip !== undefined, deployments.whyNoSkip()]).toEqual([true, undefined]);
});

test("policies share one loop over all the containers", () => {
  const containers = "(object.spec.containers + object.spec.?initContainers.orValue([]))";
  const text = textOfAll(
    ["stdin", "tty"].map((field) => onPods(validating(field, `${containers}.all(c, !has(c.${field}))`))),
  );
  expect(text.match(/\.all\(/g)).toHaveLength(1);
  expect(text).toMatch(/stdin.*tty/);
});

test("past the budget, a rule skips only by its match", () => {
  const large = (index, spec) =>
    onPods(validating("it", `object.metadata.name != '${String(index).repeat(9000)}'`, spec));
  const elsewhere = on(["pods"], { resourceNames: ["other"] });
  const first = Array.from({ length: 4 }, (_, index) => large(index));
  expect(textOfAll(first).length).toBeGreaterThan(36_000);
  expect(textOfAll([...first, large(5)])).toBe("false");
  const text = textOfAll([...first, large(5, elsewhere)]);
  expect(text.length).toBeLessThan(COMPILED_BUDGET.characters);
  expect(text).toContain('"other"');
});

test("policies for some namespaces leave room for one that is for all, whatever their order", () => {
  const large = (index, namespaces) =>
    classic(`it-${index}`, {
      match: { resources: { kinds: ["Pod"], namespaces } },
      validate: { cel: { expressions: [{ expression: `object.metadata.name != '${String(index).repeat(9000)}'` }] } },
    });
  const policies = [...[1, 2, 3, 4, 5].map((team) => large(team, [`team-${team}`])), large(6)];
  const rules = policies
    .flatMap((object) => activateWithSkips(compile(object), parseConfig({}), { worldOf: () => ({}) }))
    .filter(({ resource, subresource }) => resource.kind === "Pod" && !subresource);
  const [condition] = conditionsFor(rules, "Fail", ["CREATE", "UPDATE"]);
  expect(condition?.expression).toContain("6".repeat(9000));
  expect(condition?.expression).toContain('"team-5"');
});

test("a policy whose variables double each other has no skip, and is soon done with", () => {
  const variables = Array.from({ length: 200 }, (_, index) => ({
    name: `v${index}`,
    expression: index === 0 ? "object.spec.containers" : `variables.v${index - 1} + variables.v${index - 1}`,
  }));
  expect(onPods(validating("it", "variables.v199.all(c, has(c.image))", { variables })).textOf()).toBe("false");
});

test("the types that a skip trusts are Kubernetes' own", () => {
  const SCALARS = { string: "string", number: "int", boolean: "bool" };
  function expectToFit(shape, type: string, path: string) {
    const [, item] = /^Array<(.*)>$/.exec(type) ?? [];
    expect(`${path}: ${typeOfShape(shape)}`).toBe(`${path}: ${SCALARS[type] ?? (item ? "list" : "map")}`);
    if (item) return expectToFit(itemShape(shape), item, `${path}[]`);
    for (const [field, inner] of SCALARS[type] ? [] : Object.entries(shape)) {
      const own =
        field === "*"
          ? /^\{ \[key: string\]: (\w+); \}$/.exec(type)[1]
          : Reflect.get(k8s, type).attributeTypeMap.find(({ baseName }) => baseName === field).type;
      expectToFit(inner, own, `${path}.${field}`);
    }
  }
  expectToFit(POD, "V1Pod", "");
});

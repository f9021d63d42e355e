import { expect, test } from "vitest";
import { defineRule, kinds, testRule } from "../index.ts";

const object = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" }, spec: { replicas: 3 } };
const violation = { code: "no", field: "spec", message: "No.", remedy: "Stop." };

function ruleWhen(expressions, fields = {}) {
  const matchConditions = expressions.map((expression, index) => ({ name: `c${index}`, expression }));
  const match = [{ resource: kinds.Deployment, matchConditions }];
  return defineRule({ name: "test", match, probe: { object }, validate: () => [violation], ...fields });
}

test.each([
  [["object.spec.replicas + 1 == 4"], false],
  [["oldObject == null", 'request.namespace == "default"', '"devs" in request.userInfo.groups'], false],
  [["true", 'request.operation == "UPDATE"'], true],
  [["object.missing == 1", "false"], true],
  [["quantity('1Gi').isGreaterThan(quantity('1G'))", "object.metadata.name.find('[a-w]+') == 'web'"], false],
  [["request.kind.kind == 'Deployment'", "request.resource.group == 'apps'"], false],
])("under the conditions %j, allowed is %s", async (conditions, allowed) => {
  expect(await testRule(ruleWhen(conditions), { object, user: { groups: ["devs"] } })).toMatchObject({ allowed });
});

test.each([
  ["a condition fails", ruleWhen(["object.missing == 1"]), object, 'cannot evaluate its condition "c0"'],
  [
    "a condition needs the API server",
    ruleWhen(['authorizer.path("/").check("get").allowed()']),
    object,
    "cannot evaluate",
  ],
  ["the rule ignores its probe", ruleWhen([], { validate: () => [] }), object, "neither flagged nor changed its probe"],
  ["the rule is not for that kind", ruleWhen([]), { ...object, kind: "StatefulSet" }, "the test proves nothing"],
])("it rejects when %s", async (_, rule, given, message) => {
  await expect(testRule(rule, { object: given })).rejects.toThrow(message);
});

test.each(["constructor", "toString", "hasOwnProperty"])(
  "conditions read an object with a label named %s",
  async (key) => {
    const labelled = { ...object, metadata: { name: "web", labels: { [key]: "a", team: "shop" } } };
    const rule = ruleWhen([
      `has(object.metadata.labels) && object.metadata.labels.team == "shop" && "${key}" in object.metadata.labels`,
    ]);
    expect(await testRule(rule, { object: labelled })).toMatchObject({ allowed: false });
  },
);

test("a skipIf that uses Kubernetes' functions is checked too", async () => {
  const rule = ruleWhen([], { skipIf: "quantity('1').isInteger()" });
  await expect(testRule(rule, { object })).rejects.toThrow("its skipIf is true of an object that it flags");
});

test("a loop ends with the rule's name", async () => {
  const validate = (given) => {
    while (given.spec.replicas === 0);
    return [violation];
  };
  const test = { object: { ...object, spec: { replicas: 0 } }, config: { workers: { timeBudget: "300ms" } } };
  await expect(testRule(ruleWhen([], { validate }), test)).rejects.toThrow('rule "test" failed: it held its thread');
});

test("context.fetch is the probe's own on the probe, and the test's in the test", async () => {
  const validate = async (_, context) => ((await context.fetch("https://scanner.invalid")).ok ? [] : [violation]);
  const answering = (status) => () => new Response(null, { status });
  const rule = ruleWhen([], { validate, probe: { object, fetch: answering(403) } });
  expect(await testRule(rule, { object, fetch: answering(200) })).toMatchObject({ allowed: true });
  await expect(testRule(ruleWhen([], { validate }), { object })).rejects.toThrow("its probe needs a fetch of its own");
});

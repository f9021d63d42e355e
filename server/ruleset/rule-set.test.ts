import { expect, test } from "vitest";
import { z } from "zod";
import { parseConfig } from "../../test/config.ts";
import { resource } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { buildRuleSet } from "./rule-set.ts";

const PODS = resource("v1", "Pod");
const rule = (fields = {}) => ({
  name: "test",
  match: [PODS],
  probe: { object: { apiVersion: "v1", kind: "Pod" } },
  validate: () => [],
  ...fields,
});
const build = (rules, config = {}, sources = []) => buildRuleSet([], parseConfig(config), { rules, sources });
const entriesOf = ({ entries }) => entries;
const when = (expression) => [{ resource: PODS, matchConditions: [{ name: "when", expression }] }];

test.each([
  ["no probe", { probe: undefined }, "has no probe for pods"],
  ["a kind without a probe", { match: [PODS, resource("v1", "Service")] }, "has no probe for services"],
  ["a wildcard kind", { match: [resource("v1", "*")] }, "has a wildcard match"],
  ["a wildcard group", { match: [resource("*/v1", "Pod")] }, "has a wildcard match"],
  ["a wildcard subresource", { match: [{ resource: PODS, subresource: "*" }] }, "has a wildcard match"],
  ["a wildcard operation", { match: [{ resource: PODS, operations: ["*"] }] }, "has a wildcard match"],
  ["a match on Leases", { match: [resource("coordination.k8s.io/v1", "Lease")] }, "matches Leases"],
  ["an unknown operation", { match: [{ resource: PODS, operations: ["PATCH"] }] }, 'the operation "PATCH"'],
  ["a kind given as text", { match: ["Pod"] }, "has a match with no resource"],
  ["one kind twice", { match: [PODS, PODS] }, "matches pods twice"],
  ["a misspelt built-in kind", { match: [resource("apps/v1", "Deploymnet")] }, "Write kinds.Deployment."],
  ["a kind in the wrong group", { match: [resource("v1", "Deployment")] }, "Write kinds.Deployment."],
  ["a version that is gone", { match: [resource("batch/v1beta1", "CronJob")] }, "Write kinds.CronJob."],
  ["a kind of the wrong scope", { match: [resource("v1", "Namespace")] }, "Write kinds.Namespace."],
  ["a misspelt lookup", { lookups: [resource("v1", "Secrets")] }, "Write kinds.Secret."],
  ["a lookup with the wrong plural", { liveLookups: [resource("v1", "Endpoints")] }, "Write kinds.Endpoints."],
  ["a lookup that is undefined", { lookups: [undefined] }, "has a lookup that is no kind"],
  ["no match", { match: [] }, "matches nothing"],
  ["two functions", { mutate() {} }, "either a validate or a mutate"],
  ["a misspelt field", { lookup: [] }, 'unknown field "lookup". Did you mean "lookups"?'],
  ["conditions outside its match", { matchConditions: [] }, 'unknown field "matchConditions"'],
  ["a misspelt match", { match: [{ resource: PODS, operation: [] }] }, 'Did you mean "operations"?'],
  ["an unknown mode", { mode: "Enforce" }, "needs a mode of enforce"],
  ["a name that no path can hold", { name: "My Rule" }, "needs a name of lower-case"],
  [
    "a condition that is only text",
    { match: [{ resource: PODS, matchConditions: ["true"] }] },
    "name and an expression",
  ],
])("a rule with %s is refused", (_, fields, message) => {
  expect(() => build([rule(fields)])).toThrow(message);
  expect(() => build([rule(fields)])).toThrow(UsageError);
});

test("the Config's keys and options are checked against the rules, with the nearest valid name", () => {
  const rules = [rule({ options: z.strictObject({ limit: z.number().default(1) }) })];
  expect(() => build(rules, { rules: { tset: {} } })).toThrow('there is no such rule. Did you mean "test"?');
  expect(() => build(rules, { rules: { test: { limt: 2 } } })).toThrow('unknown field "limt". Did you mean "limit"?');
  expect(() => build(rules, { rules: { test: { mod: "warn" } } })).toThrow('Did you mean "mode"?');
  expect(() => build(rules, { rules: { test: { limit: "2" } } })).toThrow("rules.test.limit: Invalid input");
  expect(() => build([rule(), rule()])).toThrow('two rules are named "test"');
});

test("a rule may read a CRD's kind, or a built-in one that the package does not list", () => {
  const lookups = [
    resource("serving.knative.dev/v1", "Service"),
    resource("events.k8s.io/v1", "Event"),
    resource("apps/v1", "ControllerRevision"),
    resource("autoscaling/v1", "HorizontalPodAutoscaler"),
  ];
  expect(build([rule({ lookups })]).lookups).toEqual(lookups);
});

test("a misspelt kind in an override is refused, also where it would have turned the rule on", () => {
  const over = (kind) => ({ overrides: [{ rules: ["test"], where: { kinds: [kind] }, mode: "enforce" }] });
  expect(() => build([rule({ optIn: true })], over("Deploymnet"))).toThrow('Did you mean "Deployment"?');
  expect(build([rule()], over("Rollout")).rules).toHaveLength(1);
});

test("a module rule with conditions has an entry of its own, with its own failure policy", () => {
  const rules = [
    rule({ name: "a", ratchet: false, match: when("true") }),
    rule({ name: "b", ratchet: false, match: when("false"), mode: "warn" }),
  ];
  expect(entriesOf(build(rules))).toMatchObject([
    {
      name: "a.pods.rules.validate.gatehouse.dev",
      path: "/validate/rules/a/pods",
      webhook: { failurePolicy: "Fail", matchConditions: [{ expression: "true" }] },
    },
    {
      path: "/validate/rules/b/pods",
      webhook: { failurePolicy: "Ignore", matchConditions: [{ expression: "false" }] },
    },
  ]);
});

test("built-in rules share an entry, which takes what any of them wants", () => {
  const rules = [rule({ name: "a", match: when("x") }), rule({ name: "b", match: when("y"), mode: "warn" })];
  expect(entriesOf(buildRuleSet(rules, parseConfig()))).toMatchObject([
    { path: "/validate/pods", webhook: { failurePolicy: "Fail", matchConditions: [{ expression: "(x) || (y)" }] } },
  ]);
});

test("entries never cover the namespaces that Gatehouse needs in order to start", () => {
  const [{ webhook }] = entriesOf(build([rule()], { exemptNamespaces: ["legacy"] }));
  expect(webhook.namespaceSelector.matchExpressions).toEqual([
    { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["gatehouse-system", "kube-system", "legacy"] },
  ]);
});

test("an opt-in rule is off until the Config names it", () => {
  expect(build([rule({ optIn: true })]).paths.size).toBe(0);
  expect(build([rule({ optIn: true })], { rules: { test: null } }).entries).toHaveLength(1);
});

test("the hash follows the code and the Config, and not where the modules are", () => {
  const { hash } = build([rule()], { modules: ["/a/rule.ts"] }, ["one"]);
  expect(build([rule()], { modules: ["/b/rule.ts"] }, ["one"]).hash).toBe(hash);
  expect(build([rule()], {}, ["two"]).hash).not.toBe(hash);
  expect(build([rule()], { platformNamespaces: ["a"] }, ["one"]).hash).not.toBe(hash);
});

import { describe, expect, test } from "vitest";
import { z } from "zod";
import { parseConfig } from "../../test/config.ts";
import { defineRule, kinds, testRule } from "../index.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { matchesGlob } from "../support/glob.ts";

const map = (metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "web", namespace: "shop", labels: { tier: "front" }, ...metadata },
  data: { a: "1", b: "2" },
});
const small = defineRule({
  name: "small",
  match: [kinds.ConfigMap],
  options: z.strictObject({ most: z.number().default(1), remedy: z.string().default("Split it.") }),
  validate: ({ data }, { options: { most, remedy } }) =>
    Object.keys(data).length > most ? [{ code: "size", field: "data", message: "Too big.", remedy }] : [],
  probe: { object: map(), options: { most: 1, remedy: "" } },
});
const shop = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { env: "dev" } } };
const user = { username: "system:serviceaccount:ci:deployer", groups: ["ops"] };
const exception = (spec) => ({
  apiVersion: "gatehouse.dev/v1alpha1",
  kind: "RuleException",
  metadata: { name: "legacy" },
  spec: { rules: ["small"], reason: "Legacy", ...spec },
});
const overridden = (overrides, more) =>
  testRule(small, { object: map(), user, state: [shop], config: { overrides }, ...more });
const excepted = (spec, rule = small) => testRule(rule, { object: map(), user, state: [shop, exception(spec)] });

test.each([
  [{ namespaces: ["other", "sh*"] }, true],
  [{ namespaces: ["sh"] }, false],
  [{ names: ["*eb"] }, true],
  [{ names: ["w.b"] }, false],
  [{ users: ["system:serviceaccount:ci:*"] }, true],
  [{ users: ["deployer"] }, false],
  [{ kinds: ["ConfigMap"], groups: ["ops"] }, true],
  [{ kinds: ["ConfigMap"], groups: ["o*"] }, false],
  [{ kinds: ["Secret"] }, false],
  [{ labels: { matchExpressions: [{ key: "tier", operator: "Exists" }] } }, true],
  [{ labels: { matchLabels: { tier: "back" } } }, false],
  [{ namespaceLabels: { matchLabels: { env: "dev", "kubernetes.io/metadata.name": "shop" } } }, true],
  [{ namespaceLabels: { matchExpressions: [{ key: "env", operator: "NotIn", values: ["dev"] }] } }, false],
])("%j matches, in an override as in an exception: %s", async (where, allowed) => {
  expect(await overridden([{ rules: ["sm*"], where, mode: "off" }])).toMatchObject({ allowed });
  expect(await excepted({ where })).toMatchObject({ allowed });
});

test.each([
  ["a*b*c", "a-c-b-c", true],
  ["a*a", "a", false],
  ["*", "", true],
  ["*a*a*a*a*a*a*a*b", "a".repeat(253), false],
])("the glob %s", (pattern, text, expected) => expect(matchesGlob(pattern, text)).toBe(expected));

describe("overrides", () => {
  test("the first that matches wins, and its options are laid over the rule's own", async () => {
    const overrides = [
      { rules: ["small"], where: { names: ["other"] }, mode: "off" },
      { rules: ["small"], where: { names: ["web"] }, mode: "warn", options: { most: 0 } },
      { rules: ["small"], mode: "off" },
    ];
    const result = await overridden(overrides, { options: { most: 5, remedy: "Ask us." } });
    expect(result).toMatchObject({ allowed: true, violations: [{ remedy: "Ask us." }] });
  });

  test("names sees generateName, and an update is judged by its new labels", async () => {
    const off = (where) => [{ rules: ["small"], where, mode: "off" }];
    const generated = map({ name: undefined, generateName: "agent-" });
    expect(await overridden(off({ names: ["agent*"] }), { object: generated })).toMatchObject({ allowed: true });
    const update = { oldObject: { ...map(), data: {} }, object: map({ labels: {} }) };
    expect(await overridden(off({ labels: { matchLabels: { tier: "front" } } }), update)).toMatchObject({
      allowed: false,
    });
  });

  test("an update that moves an old violator under other settings is not excused", async () => {
    const where = { labels: { matchLabels: { tier: "front" } } };
    const relabel = (labels) => ({ oldObject: map(), object: map({ labels }) });
    for (const override of [{ mode: "off" }, { mode: "warn" }, { options: { most: 5 } }]) {
      const overrides = [{ rules: ["small"], where, ...override }];
      expect(await overridden(overrides, relabel({ tier: "back" }))).toMatchObject({ allowed: false });
    }
    const strict = [{ rules: ["small"], where, options: { most: 0 } }];
    expect(await overridden(strict, relabel({ tier: "front", more: "yes" }))).toMatchObject({ allowed: true });
  });

  const build = (config, rule = small) => buildRuleSet([], parseConfig(config), { rules: [rule] });

  test("a rule that is off runs where an override enforces it, but a glob wakes no opt-in rule", () => {
    const overrides = (name) => [{ rules: [name], where: { namespaces: ["prod"] }, mode: "enforce" }];
    expect(build({ rules: { small: { mode: "off" } }, overrides: overrides("*") }).entries).toHaveLength(1);
    expect(build({ overrides: overrides("small") }, { ...small, optIn: true }).entries).toHaveLength(1);
    expect(build({ overrides: overrides("*") }, { ...small, optIn: true }).entries).toEqual([]);
  });

  test("a glob does not reach a rule that no exception can excuse, and its name does", async () => {
    const off = (name) =>
      testRule(
        { ...small, excusable: false },
        { object: map(), config: { overrides: [{ rules: [name], where: { namespaces: ["shop"] }, mode: "off" }] } },
      );
    for (const glob of ["*", "sm*"]) expect(await off(glob)).toMatchObject({ allowed: false });
    expect(await off("small")).toMatchObject({ allowed: true });
  });

  test("matchConditions that differ in more overrides than an entry can hold are left to the replica", async () => {
    const matchConditions = ({ options }) => [
      { name: "big", expression: `size(object.data) != ${options.most + 2} // ${"x".repeat(600)}` },
    ];
    const rule = { ...small, match: [{ resource: kinds.ConfigMap, matchConditions }] };
    const overrides = Array.from({ length: 100 }, (_, n) => ({
      rules: ["small"],
      where: { names: [`map-${n}`] },
      options: { most: n },
    }));
    expect(JSON.stringify(build({ overrides }, rule).rules[0].matchConditions)).toBe("[]");
    const named = (name) => testRule(rule, { object: map({ name }), config: { overrides } });
    expect([(await named("map-0")).allowed, (await named("map-1")).allowed]).toEqual([true, false]);
  });

  test.each([
    [
      { rules: ["*"], where: { kinds: ["configmaps"] } },
      'kinds: configmaps: there is no such kind. Did you mean "ConfigMap"?',
    ],
    [{ rules: ["small"], where: { kinds: ["Configmap"] } }, 'Did you mean "ConfigMap"?'],
    [{ rules: ["smal"] }, 'overrides[0].rules: smal: there is no such rule. Did you mean "small"?'],
    [{ rules: ["small"], options: { mots: 1 } }, 'overrides[0].options: unknown field "mots"'],
    [{ rules: ["small"], where: { namespace: ["a"] } }, 'Did you mean "namespaces"?'],
    [{ rules: ["small"], where: { namespaces: ['a") || true || ("'] } }, "expected the name of a namespace"],
    [{ rules: ["small"], where: { labels: { matchExpressions: [{ key: "a", operator: "In" }] } } }, "need values"],
  ])("%j is refused", (override, message) => expect(() => build({ overrides: [override] })).toThrow(message));
});

describe("exceptions", () => {
  test("an excused write gets a warning that names the exception", async () => {
    expect(await excepted({ rules: ["small/size"] })).toMatchObject({
      violations: [],
      excused: [{ code: "size", exception: "legacy" }],
      warnings: ['RuleException "legacy" excuses data [small/size]'],
    });
  });

  test.each([
    ["names another code", { rules: ["small/other"] }],
    ["names rules by a glob", { rules: ["*"] }],
    ["has expired", { expires: "2020-01-01T00:00:00Z" }],
    ["has no reason", { reason: " " }],
    ["has a misspelt key in its where", { where: { namespace: ["other"] } }],
  ])("one that %s excuses nothing", async (_, spec) => expect(await excepted(spec)).toMatchObject({ allowed: false }));

  test("one that was deleted excuses nothing, though a finalizer keeps it", async () => {
    const metadata = { name: "legacy", finalizers: ["example.com/hold"], deletionTimestamp: "2020-01-01T00:00:00Z" };
    const state = [{ ...exception({}), metadata }];
    expect(await testRule(small, { object: map(), state })).toMatchObject({ allowed: false });
  });

  test("among many, the first that matches is named, whichever key finds it", async () => {
    const wheres = [
      { namespaces: ["shop"], names: ["other"] },
      { users: ["system:*"] },
      { namespaces: ["shop"], names: ["w*b"] },
      { labels: { matchExpressions: [{ key: "tier", operator: "In", values: ["back", "front"] }] } },
      undefined,
    ];
    const all = wheres.map((where, index) => ({ ...exception({ where }), metadata: { name: `e${index}` } }));
    for (const first of [1, 2, 3, 4]) {
      const { excused } = await testRule(small, { object: map(), user, state: [all[0], ...all.slice(first)] });
      expect(excused).toMatchObject([{ exception: `e${first}` }]);
    }
  });

  test("none excuses a rule that forbids it, or a failure", async () => {
    expect(await excepted({}, { ...small, excusable: false })).toMatchObject({ allowed: false });
    const fails = {
      ...small,
      validate: (object, context) => (context.dryRun ? small.validate(object, context) : null.a),
    };
    await expect(excepted({}, fails)).rejects.toThrow('rule "small" failed');
  });
});

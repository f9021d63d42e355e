import { describe, expect, test } from "vitest";
import { configSchema } from "../../../../test/config.ts";
import { decideOn, requestFor } from "../../../../test/hostnames/fixture.ts";
import { FIXTURES } from "../../../../test/hostnames/fixtures/index.ts";
import { Deadline } from "../../../engine/deadline.ts";
import { verdictOf } from "../../../engine/decision.ts";
import { describeFailure, describeViolation } from "../../../engine/response.ts";
import { fixturesOf } from "../../../ruleset/load.ts";
import { buildRuleSet } from "../../../ruleset/rule-set.ts";
import { selfTest } from "../../../ruleset/self-test.ts";
import { hostnames } from "../feature.ts";
import { HOSTNAME_RULES } from "./index.ts";

describe.for(HOSTNAME_RULES)("$name", (rule) => {
  const fixtures = FIXTURES[rule.name] ?? [];

  test("has a fixture that it lets by, and one that it acts on for every kind that it matches", () => {
    const actedOn = fixtures.filter(({ refused, spec }) => refused ?? spec);
    const kinds = rule.match.map((match) => (match.resource ?? match).kind);
    expect(new Set(actedOn.map(({ object }) => object.kind))).toEqual(new Set(kinds));
    expect(fixtures.length).toBeGreaterThan(actedOn.length);
  });

  test.for(fixtures.map((fixture) => [fixture.name, fixture]))("%s", async ([, fixture]) => {
    const { violations, failures, warnings, object } = await decideOn(rule.name, fixture);
    expect([...violations.map(describeViolation), ...failures.map(describeFailure)]).toEqual(fixture.refused ?? []);
    expect(warnings).toEqual(fixture.warnings ?? []);
    expect(object.spec).toEqual(fixture.spec ?? requestFor(fixture).object.spec);

    // A mutator is idempotent.
    if (fixture.spec) expect((await decideOn(rule.name, { object })).patch).toEqual([]);
  });
});

test("every rule flags its own probe, even under a Config that would allow it", async () => {
  const config = configSchema.parse({
    platformNamespaces: ["gatehouse-probe"],
    domains: { unclaimed: "Allow" },
    rules: { "gateway-listeners": {} },
  });
  const active = [...buildRuleSet(HOSTNAME_RULES, config).paths.values()].flatMap(({ rules }) => rules);
  expect(new Set(active.map(({ name }) => name))).toEqual(new Set(HOSTNAME_RULES.map(({ name }) => name)));
  expect(await selfTest(active, fixturesOf([hostnames]), new Deadline(5000))).toEqual([]);
});

test.for([
  ["hostname-ownership", "refused"],
  ["hostname-required", "refused"],
  ["domain-name", "refused"],
  ["domain-conflict", "refused"],
  ["gateway-listeners", "admitted"],
])("under a RuleException for %s, what it refuses is %s", async ([rule, verdict]) => {
  const fixture = FIXTURES[rule].find(({ refused }) => refused);
  const spec = { rules: [rule], reason: "A test" };
  const exception = { apiVersion: "gatehouse.dev/v1alpha1", kind: "RuleException", metadata: { name: "all" }, spec };
  expect(verdictOf(await decideOn(rule, { ...fixture, stored: [exception] }))).toBe(verdict);
});

test("a rule that an exception can excuse lists the codes that it gives", () => {
  const excusable = HOSTNAME_RULES.filter((rule) => "validate" in rule && rule.excusable !== false);
  const given = ({ name }) => JSON.stringify(FIXTURES[name]).match(new RegExp(`(?<=\\[${name}/)[a-z-]+`, "g"));
  expect(excusable.map(({ codes }) => new Set(codes))).toEqual(excusable.map((rule) => new Set(given(rule))));
  expect(excusable).not.toEqual([]);
});

import { expect, test } from "vitest";
import { parseConfig } from "../../../test/config.ts";
import { NAME_LABEL } from "../../kube/matching.ts";
import { rulesInNamespace } from "../../ruleset/route.ts";
import { activatePolicy } from "./activate.ts";
import { compilePolicy } from "./compile.ts";
import { servedAmong } from "./offline/served.ts";
import { worldAmong } from "./offline/world.ts";
import { addLabel, classic, deny, on } from "./testing/classic.ts";
import { CRON_JOB, namespace as namespaceNamed, POD, rule, validating } from "./testing/objects.ts";

const served = servedAmong([]);
const ALL = ["shop", "blog", "team-a"];

const pods = (...namespaces) => ({ resources: { kinds: ["Pod"], namespaces } });
const matching = (match, more = {}) => classic("it", { match, ...deny(), ...more });
const selecting = (namespaceSelector) =>
  validating("it", "false", { matchConstraints: { resourceRules: [rule(["pods"])], namespaceSelector } });
const byName = (operator, ...values) => selecting({ matchExpressions: [{ key: NAME_LABEL, operator, values }] });
const labelling = (namespace) => ({ match: pods(namespace), ...addLabel("home", namespace) });

function requestFor(object, namespace) {
  const { group, plural, namespaced } = served.find(({ kind }) => kind === object.kind);
  return {
    operation: "CREATE",
    kind: { group, version: "v1", kind: object.kind },
    resource: { group, version: "v1", resource: plural },
    namespace,
    userInfo: { username: "ann" },
    object: { ...object, metadata: namespaced ? { ...object.metadata, namespace } : { name: namespace } },
  };
}

test.each([
  ["one filter", matching(pods("shop")), POD, ["shop"]],
  ["a star", matching(pods("team-*", "blog")), POD, ["blog", "team-a"]],
  ["a question mark", matching(pods("sh?p")), POD, ALL],
  ["any", matching({ any: [pods("shop"), pods("blog")] }), POD, ["shop", "blog"]],
  ["any, with a filter for all", matching({ any: [pods("shop"), pods()] }), POD, ALL],
  ["all", matching({ all: [pods(), pods("blog")] }), POD, ["blog"]],
  ["an exclude", matching(pods(), { exclude: pods("shop") }), POD, ALL],
  ["autogen", matching(pods("shop")), CRON_JOB, ["shop"]],
  ["a Namespace", matching(on("Namespace", { namespaces: ["shop"] })), namespaceNamed(""), ALL],
  ["mutators that run as one", classic("it", ["shop", "blog"].map(labelling), { applyRules: "One" }), POD, ALL],
  ["a selector's label", selecting({ matchLabels: { [NAME_LABEL]: "blog" } }), POD, ["blog"]],
  ["a selector's In", byName("In", "shop", "blog"), POD, ["shop", "blog"]],
  ["a selector's NotIn", byName("NotIn", "shop"), POD, ALL],
  ["another label", selecting({ matchExpressions: [{ key: "team", operator: "In", values: ["shop"] }] }), POD, ALL],
])("a replica leaves a policy out only where it is unmatched: %s", async (_, written, object, expected) => {
  const policy = compilePolicy(written, { served });
  expect(policy.errors).toEqual([]);
  const world = worldAmong([], served);
  const rules = activatePolicy(policy, parseConfig({}), { worldOf: () => world }).filter(
    ({ resource, subresource }) => resource.kind === object.kind && !subresource,
  );

  const isRun = (namespace) => rulesInNamespace(rules, requestFor(object, namespace)).length > 0;
  expect(ALL.filter(isRun)).toEqual(expected);
  for (const namespace of ALL.filter((name) => !isRun(name))) {
    for (const one of policy.rules) {
      expect(await one.judge(requestFor(object, namespace), world)).toEqual({ result: "unmatched" });
    }
  }
});

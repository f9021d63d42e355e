import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { pod, workload } from "../../test/library/objects.ts";
import { definePodRule, kinds } from "../index.ts";
import { admit } from "../offline/admit.ts";
import { StateForbidden, stateOf, StateUnavailable } from "../rules/state.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { Deadline } from "./deadline.ts";
import { verdictOf } from "./decision.ts";
import { decide } from "./engine.ts";

const range = (namespace) => ({
  apiVersion: "v1",
  kind: "LimitRange",
  metadata: { name: "sizes", namespace },
  spec: { limits: [{ type: "Container", default: { memory: "1Gi" } }] },
});
const found = (field) => [{ code: "no", field, message: "No.", remedy: "Stop." }];
const rule = definePodRule({
  name: "limited",
  validate({ spec }) {
    if (spec.hostPID) return found("spec.hostPID");
    return spec.containers[0].resources?.limits ? [] : found("spec.containers[0].resources");
  },
  probe: { object: pod({ resources: undefined }) },
});

async function verdictOn(template, state) {
  const rules = buildRuleSet([], parseConfig(), { rules: [rule] }).targets.get("/validate/deployments.apps").rules;
  const request = { uid: "1", operation: "CREATE", namespace: "shop", object: workload("Deployment", template) };
  const deadline = new Deadline(60_000);
  const decision = await decide(rules, { request, state, deadline, confirmMisses: true });
  deadline.release();
  return verdictOf(decision);
}

test("an override for a workload reaches the mutators of its template's Pod", async () => {
  const mutate = ({ spec }) => void (spec.containers[0].resources = { limits: { memory: "1Gi" } });
  const bare = pod({ resources: undefined });
  const rules = [rule, definePodRule({ name: "limits", mutate, probe: { object: bare } })];
  const overrides = [{ rules: ["limits"], where: { kinds: ["Deployment"], names: ["web"] }, mode: "off" }];
  const ruleSet = buildRuleSet([], parseConfig({ overrides }), { rules });
  const verdictFor = async (kind) =>
    verdictOf(await admit(ruleSet, { operation: "CREATE", object: workload(kind, bare), user: {} }, stateOf([])));
  expect(await verdictFor("DaemonSet")).toBe("admitted");
  expect(await verdictFor("Deployment")).toBe("refused");
});

const holding = (namespace) => () => stateOf([range(namespace)]).list(kinds.LimitRange, "shop");
const failing = (Failure) => () => {
  throw new Failure();
};

test.each([
  ["is cached", holding("shop"), failing(StateUnavailable), "admitted"],
  ["is in another namespace", holding("zoo"), holding("zoo"), "refused"],
  ["has not reached the cache", holding("zoo"), holding("shop"), "admitted"],
  ["is not in a current cache, with no live read to spare", holding("zoo"), failing(StateUnavailable), "refused"],
  ["can only be read live", failing(StateUnavailable), holding("shop"), "admitted"],
  ["cannot be read", failing(StateUnavailable), failing(StateUnavailable), "undecided"],
  ["is forbidden to every replica", failing(StateForbidden), failing(StateForbidden), "refused"],
])("a template that needs a LimitRange that %s", async (_, cached, live, verdict) => {
  const state = {
    ...stateOf([]),
    list: (kind) => (kind === kinds.LimitRange ? cached() : []),
    live: async () => live(),
  };
  expect(await verdictOn(pod({ resources: undefined }), state)).toBe(verdict);
  expect(await verdictOn(pod(), state)).toBe("admitted");
  expect(await verdictOn(pod({}, { hostPID: true }), state)).toBe("refused");
});

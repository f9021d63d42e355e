import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { Deadline } from "../engine/deadline.ts";
import { verdictOf } from "../engine/decision.ts";
import { decide } from "../engine/engine.ts";
import { meets } from "../engine/match-conditions.ts";
import { subjectOf } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import { matchesWebhook } from "../kube/matching.ts";
import { definePodRule } from "../rules/pod-rule.ts";
import { stateOf } from "../rules/state.ts";
import { specAround } from "../rules/workloads.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { probeRequest, withNonce } from "./evidence.ts";

const NAMES = ["a", "b", "c"];
const NAMESPACES = ["dev", "dev-1", "prod", "prod-dev"];
const some = (...items) => fc.uniqueArray(fc.constantFrom(...items), { minLength: 1 });
const optional = (fields) => fc.record(fields, { requiredKeys: [] });
const selector = fc.constant({ matchLabels: { marked: "yes" } });
const mode = fc.constantFrom("enforce", "warn", "audit", "off");
const onError = fc.constantFrom("refuse", "admit");

const where = optional({
  namespaces: some("dev", "dev*", "*dev", "prod", "*"),
  names: some("web", "w*"),
  users: some("ann"),
  groups: some("ops"),
  kinds: some("Pod", "CronJob"),
  labels: selector,
  namespaceLabels: selector,
});
const byName = fc.record({ namespaces: some("dev", "dev*", "*dev", "prod") });
const override = fc.record(
  { rules: some(...NAMES, "*"), where: fc.oneof(where, byName, byName), mode, onError },
  { requiredKeys: ["rules"] },
);
const shape = fc.record({
  mode,
  onError,
  isPodRule: fc.boolean(),
  hasSkipIf: fc.boolean(),
  operations: some("CREATE", "UPDATE", "DELETE"),
});
const write = fc.record({
  kind: fc.constantFrom("Pod", "CronJob"),
  operation: fc.constantFrom("CREATE", "UPDATE", "DELETE"),
  namespace: fc.constantFrom(...NAMESPACES),
  name: fc.constantFrom("web", "db"),
  username: fc.constantFrom("ann", "bob"),
  groups: fc.subarray(["ops"]),
  isMarked: fc.boolean(),
  /** The rules that it breaks. */
  breaks: fc.subarray(NAMES),
});

/** Each flags a Pod that has a container of its own name. */
function ruleOf(name, { isPodRule, hasSkipIf, operations, ...settings }) {
  const validate = ({ spec }) =>
    spec.containers.some((one) => one.name === name)
      ? [{ code: "no", field: "spec", message: "No.", remedy: "Stop." }]
      : [];
  const object = { apiVersion: "v1", kind: "Pod", spec: { containers: [{ name }] } };
  const subject = isPodRule ? "object" : '(request.operation == "DELETE" ? oldObject : object)';
  const skipIf = hasSkipIf ? `${subject}.spec.containers.all(c, c.name != "${name}")` : undefined;
  const rule = { name, ...settings, ratchet: false, skipIf, validate, probe: { object } };
  return isPodRule ? definePodRule(rule) : { ...rule, match: [{ resource: kinds.Pod, operations }] };
}

function requestOf({ kind, operation, namespace, name, username, groups, isMarked, breaks }) {
  const spec = { containers: ["app", ...breaks].map((one) => ({ name: one })) };
  const metadata = { name, namespace, labels: isMarked ? { marked: "yes" } : {} };
  const object = { kind, metadata, spec: kind === "Pod" ? spec : specAround({ spec }, kind) };
  return {
    ...probeRequest({ resource: kinds[kind], operation, object }),
    dryRun: false,
    userInfo: { username, groups },
  };
}

const isSent = ({ webhook }, resource, request) =>
  matchesWebhook(webhook, { operation: request.operation, object: subjectOf(request), resource }) &&
  meets(webhook.matchConditions ?? [], request);

const state = stateOf([{ apiVersion: "v1", kind: "Namespace", metadata: { name: "prod", labels: { marked: "yes" } } }]);
const said = (decisions) =>
  decisions.flatMap(({ violations }) => violations.map((one) => `${one.rule} ${one.mode}`)).toSorted();

test("no request that a rule's scope covers is kept from it, and none is judged twice", async () => {
  const seen = { flagged: 0, skipped: 0 };
  const property = fc.asyncProperty(
    fc.tuple(shape, shape, shape),
    fc.array(override, { maxLength: 4 }),
    fc.array(write, { minLength: 10, maxLength: 10 }),
    async (shapes, overrides, writes) => {
      const rules = shapes.map((one, index) => ruleOf(NAMES[index], one));
      const ruleSet = buildRuleSet([], parseConfig({ overrides }), { rules });
      for (const given of writes) {
        const [resource, request] = [kinds[given.kind], requestOf(given)];
        const run = (which) => decide(which, { request, state, deadline: new Deadline(60_000) });
        const isOnKind = (rule) => rule.resource === resource && !rule.subresource;
        const whole = await run(ruleSet.rules.filter(isOnKind));
        const called = ruleSet.entries.filter((entry) => isSent(entry, resource, request));
        const decisions = await Promise.all(called.map(({ path }) => run(ruleSet.paths.get(path).rules)));
        expect(said(decisions)).toEqual(said([whole]));
        // A refusal that must hold in an outage comes from an entry that fails closed.
        const neverAdmits = [...shapes, ...overrides].every((one) => one.onError !== "admit");
        const open = decisions.filter((_, index) => called[index].webhook.failurePolicy === "Ignore");
        if (neverAdmits) expect(open.map(verdictOf)).not.toContain("refused");
        if (called.length === 0 && ruleSet.rules.some(isOnKind)) seen.skipped++;
        if (whole.violations.length > 0) seen.flagged++;
      }

      for (const entry of ruleSet.entries.filter(({ probe }) => !probe.subresource)) {
        const probe = probeRequest(entry.probe, withNonce(entry.probe.object, "nonce"));
        expect(meets(entry.webhook.matchConditions ?? [], probe)).toBe(true);
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
  expect(Math.min(seen.flagged, seen.skipped)).toBeGreaterThan(100);
});

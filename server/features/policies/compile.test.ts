import { describe, expect, test } from "vitest";
import { forNamespaces } from "../../../test/policies/generation.ts";
import { probeRequest } from "../../entries/evidence.ts";
import { kinds } from "../../kube/kinds.ts";
import { StateUnavailable, stateOf } from "../../rules/state.ts";
import { checkException, compilePolicy } from "./compile.ts";
import { servedAmong } from "./offline/served.ts";
import { worldAmong } from "./offline/world.ts";
import { classic, exceptionFor } from "./testing/classic.ts";
import {
  applying,
  binding,
  DEPLOYMENT,
  exception,
  jsonPatch,
  mutating,
  on,
  POD,
  policy,
  rule,
  validating,
} from "./testing/objects.ts";

const served = servedAmong([]);
const compile = (object, exceptions = []) => compilePolicy(object, { served, exceptions });

function judge(object, { subject = POD, world = {}, exceptions = [] } = {}) {
  const request = probeRequest({ resource: kinds[subject.kind], operation: "CREATE", object: subject });
  return compile(object, exceptions).rules[0].judge(request, { ...worldAmong([stateOf([])], served), ...world });
}

const REMOVE = jsonPatch('JSONPatch{op: "remove", path: "/spec/tolerations"}');
const nested = (depth) => (depth === 0 ? {} : { a: nested(depth - 1) });
const variables = (...expressions) => ({
  variables: expressions.map((expression, at) => ({ name: `v${at}`, expression })),
});

test.for([
  ["spec.validation", 'Did you mean "validations"', policy("ValidatingPolicy", "a", { validation: [] })],
  ["spec.validations", "checks nothing", policy("ValidatingPolicy", "a", {})],
  ["spec.validations[0].expression", "1:8", validating("a", "object.(")],
  ["spec.validations[0].expression", "bool", validating("a", "'text'")],
  [
    "spec.validations[0].expression",
    "resource.Get",
    validating("a", "resource.Get('v1', 'secrets', 'other', 'a').x", {}, "NamespacedValidatingPolicy"),
  ],
  ["spec.validations[0].expression", "sha256", validating("a", "sha256('a') == ''", {}, "ValidatingAdmissionPolicy")],
  ["spec.variables[1].expression", "v2", validating("a", "true", variables("1", "variables.v2", "1"))],
  ["spec.variables[0].expression", "variables", validating("a", "true", variables("variables.v0"))],
  ["spec.variables", "more than 500", validating("a", "true", variables(...Array(501).fill("1")))],
  [
    "spec.matchConstraints.resourceRules",
    "more than 1000",
    validating("a", "true", on(Array(40).fill("*"), { apiGroups: Array(40).fill("a") })),
  ],
  [
    "spec.matchConditions[1].name",
    "earlier item",
    validating("a", "true", { matchConditions: Array(2).fill({ name: "a", expression: "true" }) }),
  ],
  ["spec.validationActions[0]", "Deny", validating("a", "true", { validationActions: ["Enforce"] })],
  ["spec.matchConstraints.resourceRules", "matches nothing", validating("a", "true", { matchConstraints: {} })],
  ["spec.matchConstraints.resourceRules[0].resources[0]", "lower case", validating("a", "true", on(["Pod"]))],
  [
    "spec.targetMatchConstraints",
    "wildcard",
    mutating("a", REMOVE, { targetMatchConstraints: on(["*"]).matchConstraints }),
  ],
  ["spec.mutations[0].patchType", "JSONPatch", mutating("a", { patchType: "Merge" })],
  ["spec.mutations[0].applyConfiguration.expression", "Object", mutating("a", applying("[1]"))],
  ["spec", "512 KiB", validating("a", `"${"a".repeat(600_000)}" == ""`)],
  ["spec", "64 deep", validating("a", "true", nested(70))],
  ["spec", "missing", { ...validating("a", "true"), spec: undefined }],
  ["apiVersion", "no version v2", { ...validating("a", "true"), apiVersion: "policies.kyverno.io/v2" }],
  ["kind", "TeleportingPolicy", policy("TeleportingPolicy", "a", {})],
])("%s is refused: %s", ([field, cause, object]) => {
  expect(compile(object).errors[0]).toMatchObject({ field, cause: expect.stringContaining(cause) });
});

test("a policy with errors keeps its match and its mode, and fails only the writes that it matches", async () => {
  const broken = validating("a", "true", {
    ...on(["pods"], { resourceNames: ["web"] }),
    validationActions: ["Audit"],
    typo: 1,
  });
  expect(compile(broken).rules).toMatchObject([{ mode: "audit", match: [{ resource: { plural: "pods" } }] }]);
  expect(await judge(broken)).toEqual({ result: "error", reason: expect.stringContaining("spec.typo") });
  expect(await judge(broken, { subject: { ...POD, metadata: { name: "other" } } })).toEqual({ result: "unmatched" });
});

test.for([
  ["a Pod's workloads", [rule(["pods"])], "pods daemonsets deployments replicasets statefulsets jobs cronjobs"],
  ["one resource twice", [rule(["pods", "pods/exec"]), rule(["pods"], { apiGroups: ["*"] })], "pods/exec pods"],
  ["a resource that a wildcard covers", [rule(["pods", "*"]), rule(["jobs"], { apiGroups: ["batch"] })], "* jobs"],
  ["what is not served", [rule(["widgets", "secrets"])], "secrets"],
])("no write is sent twice for %s", ([, resourceRules, expected]) => {
  const [{ match }] = compile(validating("a", "true", { matchConstraints: { resourceRules } })).rules;
  const names = match.map(({ resource, subresource }) => [resource.plural, subresource].filter(Boolean).join("/"));
  expect(names.join(" ")).toBe(expected);
});

test("Leases are matched only by Kubernetes' own policies, and in tests", () => {
  const leases = on(["leases"], { apiGroups: ["coordination.k8s.io"] });
  const options = { served: servedAmong([{ apiVersion: "coordination.k8s.io/v1", kind: "Lease" }]) };
  const native = validating("a", "true", leases, "ValidatingAdmissionPolicy");
  const matchOf = (object, more) => compilePolicy(object, { ...options, ...more }).rules[0].match;
  expect(matchOf(validating("a", "true", leases))).toHaveLength(0);
  expect(matchOf(validating("a", "true", leases), { matchesAnyKind: true })).toHaveLength(1);
  expect(matchOf(native, { bindings: [binding(native)] })).toHaveLength(1);
});

test("a policy says what it reads", () => {
  const reading = variables(
    "resource.Get('v1', 'configmaps', object.metadata.namespace, 'a')",
    "resource.List(resource.ToGVR('v1', 'Secret'), 'shop')",
    "http.Client('').Get('https://example.test')",
  );
  expect(compile(validating("a", "namespaceObject != null", reading)).reads).toEqual({
    lookups: [
      { verb: "get", apiVersion: "v1", resource: "configmaps", name: "a", field: "spec.variables[0].expression" },
      { verb: "list", field: "spec.variables[1].expression" },
    ],
    uses: { http: "spec.variables[2].expression", namespace: "spec.validations[0].expression" },
    libraries: expect.any(Set),
  });
});

describe("the world", () => {
  const reading = "resource.Get('v1', 'configmaps', 'a').data.ok";

  test("is asked once, and for a tenant about its own namespace", async () => {
    const asked = [];
    const get = async (...question) => (asked.push(question), { data: { ok: true } });
    const tenants = validating("a", `${reading} && ${reading}`, {}, "NamespacedValidatingPolicy");
    expect(await judge(tenants, { world: { get } })).toMatchObject({ result: "pass" });
    expect(asked).toEqual([[{ apiVersion: "v1", resource: "configmaps", namespace: "shop" }, "a"]]);
  });

  test.for([{}, { failurePolicy: "Ignore" }])("hands the call off if it is unavailable, under %o", async (spec) => {
    const get = () => Promise.reject(new StateUnavailable());
    const matchConditions = [{ name: "a", expression: reading }];
    const tenants = validating("a", "true", { matchConditions, ...spec }, "NamespacedValidatingPolicy");
    await expect(judge(tenants, { world: { get } })).rejects.toThrow(StateUnavailable);
  });

  test("sets the budget", async () => {
    const costly = validating("a", "lists.range(1000).all(i, i >= 0)");
    expect(await judge(costly)).toMatchObject({ result: "pass" });
    expect(await judge(costly, { world: { costBudget: 100 } })).toMatchObject({
      reason: expect.stringContaining("budget"),
    });
  });
});

test("a message or an annotation that fails changes no verdict", async () => {
  const auditAnnotations = [{ key: "a", valueExpression: "object.none" }];
  const saying = (expression) => {
    const validations = [{ expression, message: "No.", messageExpression: "object.none" }];
    return policy("ValidatingPolicy", "a", { validations, auditAnnotations });
  };
  expect(await judge(saying("false"))).toEqual({
    result: "fail",
    findings: [{ code: "validation-0", message: "No." }],
  });
  expect(await judge(saying("true"))).toEqual({ result: "pass" });
});

test("a workload gets the verdict that its Pod would", async () => {
  const own = validating("a", "object.metadata.namespace == 'shop' && object.?metadata.labels.app.hasValue()");
  expect(await judge(own, { subject: DEPLOYMENT })).toMatchObject({ result: "pass" });
});

test("a workload's template gets an apply configuration's labels, and a Pod's JSON Patch is left to its Pods", async () => {
  const labelling = mutating("a", applying('Object{metadata: Object.metadata{labels: {"team": "a"}}}'));
  const { patched } = await judge(labelling, { subject: DEPLOYMENT });
  expect(patched.spec.template).toEqual({ metadata: { labels: { app: "web", team: "a" } }, spec: POD.spec });
  expect(patched.metadata).toEqual(DEPLOYMENT.metadata);
  expect(await judge(mutating("a", REMOVE), { subject: DEPLOYMENT })).toEqual({ result: "skip" });
});

test.for([
  ["is current", exception("a", "true", { expiresAt: "2999-01-01T00:00:00Z" }), "skip"],
  ["has expired", exception("a", "true", { expiresAt: "2020-01-01T00:00:00Z" }), "fail"],
  ["has an error", exception("a", "true", { typo: 1 }), "fail"],
  ["names another kind", exception("a", "true", { policyRefs: [{ kind: "MutatingPolicy", name: "a" }] }), "fail"],
])("an exception that %s", async ([, given, result]) => {
  expect(await judge(validating("a", "false"), { exceptions: [given] })).toMatchObject({ result });
});

test("an exception is checked", () => {
  expect(checkException(exception("a", "true"))).toEqual([]);
  expect(checkException(exception("a", "1 +"))).toMatchObject([{ field: "spec.matchConditions[0].expression" }]);
});

test("a patch that doubles the object again and again is stopped", async () => {
  const doubling = {
    expression: 'lists.range(100).map(i, JSONPatch{op: "copy", from: "/spec", path: "/spec/a" + string(i)})',
  };
  const judgement = await judge(mutating("a", { patchType: "JSONPatch", jsonPatch: doubling }));
  expect(judgement).toMatchObject({ result: "error", reason: expect.stringContaining("too large") });
});

test("an apply configuration replaces an atomic list only under useServerSideApply", async () => {
  const args = applying('Object{spec: Object.spec{containers: [Object.spec.containers{name: "app", args: ["only"]}]}}');
  expect(await judge(mutating("a", args))).toMatchObject({
    result: "error",
    reason: expect.stringContaining("atomic"),
  });
  const { patched } = await judge(mutating("a", args, { evaluation: { useServerSideApply: true } }));
  expect(patched.spec.containers).toEqual([{ ...POD.spec.containers[0], args: ["only"] }, POD.spec.containers[1]]);
});

test("a background rule needs the user if a match condition, an exception or a rule that it yields to reads it", () => {
  const needsUser = (object, ...exceptions) =>
    compile(object, exceptions).background.map((one) => one.background.needsUser);
  const plain = forNamespaces("", { kind: "Secret", name: "a" });
  const byAnn = [{ name: "ann", expression: "request.userInfo.username == 'ann'" }];
  const ann = { any: [{ resources: { kinds: ["Namespace"] }, subjects: [{ kind: "User", name: "ann" }] }] };
  expect(needsUser(classic("a", [plain], { webhookConfiguration: { matchConditions: byAnn } }))).toEqual([true]);
  expect(needsUser(classic("a", [plain, plain]), exceptionFor("a", ["rule-1"], { match: ann }))).toEqual([false, true]);
  const rules = [plain, { ...plain, match: ann }, plain];
  expect(needsUser(classic("a", rules))).toEqual([false, true, false]);
  expect(needsUser(classic("a", rules, { applyRules: "One" }))).toEqual([false, true, true]);

  const inCel = policy("GeneratingPolicy", "a", { generate: [{ expression: "true" }] });
  const policyRefs = [{ kind: inCel.kind, name: "a" }];
  expect(needsUser(inCel, exception("a", "true", { policyRefs }))).toEqual([false]);
  expect(needsUser(inCel, exception("a", byAnn[0].expression, { policyRefs }))).toEqual([true]);
});

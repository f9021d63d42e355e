import { expect, test, vi } from "vitest";
import { probeRequest } from "../../entries/evidence.ts";
import { kinds } from "../../kube/kinds.ts";
import { stateOf } from "../../rules/state.ts";
import { compilePolicy } from "./compile.ts";
import { servedAmong } from "./offline/served.ts";
import { worldAmong } from "./offline/world.ts";
import { configMap, POD, validating } from "./testing/objects.ts";

const served = servedAmong([]);
const request = probeRequest({ resource: kinds.Pod, operation: "CREATE", object: POD });
const world = worldAmong(
  [stateOf([configMap("a"), configMap("b"), configMap("c", {}, { namespace: "other" })])],
  served,
);

const entry = (spec) => ({
  apiVersion: "kyverno.io/v2",
  kind: "GlobalContextEntry",
  metadata: { name: "shared" },
  spec,
});
const compile = (object, ...globalEntries) => compilePolicy(object, { served, globalEntries });
const resultOf = async (policy, more = {}) => (await policy.rules[0].judge(request, { ...world, ...more })).result;

const projections = [{ name: "count", jmesPath: "length(@)" }];
const MAPS = entry({ kubernetesResource: { version: "v1", resource: "configmaps", namespace: "shop" }, projections });
const counting = (count, kind) => validating("a", `globalContext.Get("shared", "count") == ${count}`, {}, kind);

function classic(name, value) {
  const rule = {
    name: "count",
    match: { any: [{ resources: { kinds: ["Pod"] } }] },
    context: [{ name: "found", globalReference: { name, jmesPath: "@" } }],
    validate: { deny: { conditions: { any: [{ key: "{{ found }}", operator: "NotEquals", value }] } } },
  };
  return { apiVersion: "kyverno.io/v1", kind: "ClusterPolicy", metadata: { name: "a" }, spec: { rules: [rule] } };
}

test("both languages read an entry's objects, and need the right to list them", async () => {
  const policies = [counting(2), counting(3), classic("shared.count", 2), classic("shared.count", 3)];
  const compiled = policies.map((one) => compile(one, MAPS));
  expect(await Promise.all(compiled.map((one) => resultOf(one)))).toEqual(["pass", "fail", "pass", "fail"]);
  for (const { reads } of compiled) {
    expect(reads.lookups).toMatchObject([{ verb: "list", resource: "configmaps", namespace: "shop" }]);
  }
});

test("policies share a reply until its refreshInterval ends, and a failure is not kept", async () => {
  const service = entry({ apiCall: { service: { url: "https://example.test" }, refreshInterval: "1h" }, projections });
  const http = vi.fn().mockRejectedValueOnce(new Error("down")).mockResolvedValueOnce([1, 2]).mockResolvedValue([1]);
  const results = [];
  for (let turn = 0; turn < 3; turn++) results.push(await resultOf(compile(counting(2), service), { http }));
  expect(results).toEqual(["error", "pass", "pass"]);

  vi.useFakeTimers({ toFake: ["performance"] });
  vi.advanceTimersByTime(2 * 3_600_000);
  const later = await resultOf(compile(counting(1), service), { http }).finally(() => vi.useRealTimers());
  expect(later).toBe("pass");
});

test("an entry that is missing or wrong is named, and passes nothing", async () => {
  const missing = compile(counting(2));
  expect(missing.warnings).toMatchObject([{ cause: expect.stringContaining("GlobalContextEntry shared") }]);
  const wrong = compile(counting(2), entry({}));
  expect(wrong.errors).toMatchObject([{ cause: expect.stringContaining("kubernetesResource or an apiCall") }]);
  expect([await resultOf(missing), await resultOf(wrong)]).toEqual(["error", "error"]);
});

test("a tenant's policy is given no entry", async () => {
  expect(await resultOf(compile(counting(2, "NamespacedValidatingPolicy"), MAPS))).not.toBe("pass");
});

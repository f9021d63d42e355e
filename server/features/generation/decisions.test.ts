import { describe, expect, test } from "vitest";
import { contextFor } from "../../../test/duties.ts";
import { matching } from "../../../test/policies/cluster.ts";
import { classic, forNamespaces, onKind, starterKit } from "../../../test/policies/generation.ts";
import { statusController } from "../policies/cluster/status-duty.ts";
import { compilePolicy } from "../policies/compile.ts";
import { servedAmong } from "../policies/offline/served.ts";
import { nextRun } from "../policies/schedule.ts";
import { expiryOf } from "./cleanup/ttl.ts";
import { Pace } from "./generate/pace.ts";
import { hasHappened } from "./requests/happened.ts";
import { Outbox } from "./requests/outbox.ts";
import { rightsNeeded } from "./rights.ts";
import { causeOf } from "./triggers/due.ts";
import { carriedMatches } from "./triggers/kinds.ts";

const compile = (object) => compilePolicy(object, { served: servedAmong([]) });

test("under mode audit the controller has no duty that generates, changes or deletes", () => {
  const dutiesIn = (mode) =>
    Object.keys(statusController(contextFor(undefined, { policies: { enabled: true, mode } })).duties);
  expect(dutiesIn("enforce")).toContain("background");
  expect(dutiesIn("audit")).toEqual([]);
});

test("a policy needs to watch its triggers, and only to create what it makes once", () => {
  expect(rightsNeeded(compile(starterKit("a")))).toEqual([
    { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "list", "watch"] },
    {
      apiGroups: ["networking.k8s.io"],
      resources: ["networkpolicies"],
      verbs: ["get", "list", "watch", "create", "update", "delete"],
    },
    { apiGroups: [""], resources: ["resourcequotas"], verbs: ["create"] },
    { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", "create", "update", "delete"] },
  ]);
});

test("the kinds that a GeneratingPolicy makes are read from its text, or it is refused", () => {
  const making = (expression) =>
    compile({
      apiVersion: "policies.kyverno.io/v1",
      kind: "GeneratingPolicy",
      metadata: { name: "a" },
      spec: {
        matchConstraints: matching(["namespaces"]),
        variables: [{ name: "read", expression: "resource.Get('v1', 'configmaps', 'a', 'b')" }],
        generate: [{ expression: `generator.Apply('a', ${expression})` }],
      },
    });
  const kindsIn = (expression) => making(expression).background[0].background.writes.map(({ kind }) => kind.kind);
  const service =
    "{'apiVersion': 'v1', 'kind': dyn('Service'), 'metadata': {'ownerReferences': [{'apiVersion': 'v1', 'kind': 'Pod'}]}}";
  expect(kindsIn(`variables.read.data.map(key, ${service})`)).toEqual(["Service"]);
  expect(kindsIn("[variables.read] + resource.List('v1', 'secrets', 'a').items.filter(one, true)")).toEqual([
    "ConfigMap",
    "Secret",
  ]);
  expect(making("[object.spec.made]").errors).toMatchObject([{ field: "spec.generate[0].expression" }]);
});

test("only a rule that needs the request puts a replica in the path of a write", () => {
  const carried = (rule) =>
    compile(classic("a", [rule]))
      .background.flatMap(carriedMatches)
      .flatMap(({ operations }) => operations);
  const plain = forNamespaces("", { kind: "Secret", name: "a" });
  expect(carried(plain)).toEqual([]);
  expect(carried({ ...plain, exclude: { any: [{ clusterRoles: ["admin"] }] } })).toEqual(["CREATE", "UPDATE"]);
  expect(carried({ ...plain, match: onKind("Secret", { operations: ["CREATE", "DELETE"] }) })).toEqual(["DELETE"]);
  expect(
    carried({
      ...plain,
      preconditions: { all: [{ key: "{{request.operation}}", operator: "Equals", value: "DELETE" }] },
    }),
  ).toEqual(["DELETE"]);
});

describe("an object is a trigger", () => {
  const since = { at: 5000, resourceVersion: "50" };
  const cause = (createdAt, { writtenAt = createdAt, resourceVersion = "40", ...more } = {}) =>
    causeOf({
      seen: { createdAt, writtenAt, resourceVersion, stamp: "a" },
      since,
      policyWritten: since,
      generation: 2,
      onWrites: true,
      ...more,
    })?.operations;

  test("if it was written after the policy came, which within one second its version tells", () => {
    expect(cause(4000, { resourceVersion: "60" })).toBeUndefined();
    expect(cause(5000)).toBeUndefined();
    expect(cause(5000, { resourceVersion: "60" })).toEqual(["CREATE"]);
    expect(cause(4000, { writtenAt: 6000 })).toEqual(["UPDATE"]);
    expect(cause(4000, { wasEdited: true })).toEqual(["UPDATE"]);
    expect(cause(6000, { writtenAt: 7000 })).toEqual(["CREATE", "UPDATE"]);
    expect(cause(6000, { onWrites: false })).toBeUndefined();
  });

  test("once for each write, and for existing objects once for each generation of the policy", () => {
    expect(cause(6000, { entry: { stamp: "a", generation: 1 } })).toBeUndefined();
    expect(cause(6000, { entry: { stamp: "b", generation: 2 } })).toEqual(["UPDATE"]);
    expect(cause(4000, { onExisting: true })).toBeDefined();
    expect(cause(4000, { onExisting: true, entry: { stamp: "a", generation: 1 } })).toBeDefined();
    expect(cause(4000, { onExisting: true, entry: { stamp: "a", generation: 2 } })).toBeUndefined();
  });
});

test("repairs for one trigger slow down after a burst, and another's do not", () => {
  const pace = new Pace();
  const waits = Array.from({ length: 21 }, () => pace.waitFor("fought over", 0));
  expect([waits.at(-2), waits.at(-1), pace.waitFor("other", 0), pace.waitFor("fought over", 5000)]).toEqual([
    undefined,
    5000,
    undefined,
    undefined,
  ]);
});

test("a request took effect only if what is stored shows it", () => {
  const at = (resourceVersion, data, uid = "u") => ({ kind: "ConfigMap", metadata: { uid, resourceVersion }, data });
  const update = { operation: "UPDATE", oldObject: at("1", { a: "1" }), object: at("1", { a: "2" }) };
  expect(hasHappened(update, at("3", { a: "2", later: "too" }))).toBe(true);
  expect(hasHappened(update, at("2", { a: "1", another: "write" }))).toBe(false);
  expect(hasHappened({ operation: "CREATE", object: at("", {}) }, at("1", {}, "another's"))).toBe(false);
  expect(hasHappened({ operation: "DELETE", oldObject: at("1", {}) }, at("1", {}))).toBe(false);
  expect(hasHappened({ operation: "DELETE", oldObject: at("1", {}) }, undefined)).toBe(true);
  const binding = { operation: "CREATE", subResource: "binding", object: { target: { name: "a" } } };
  expect([hasHappened(binding, { spec: { nodeName: "a" } }), hasHappened(binding, { spec: {} })]).toEqual([
    true,
    false,
  ]);
});

test("a replica offers a request to each new leader until one has finished, and one namespace cannot fill it", () => {
  const outbox = new Outbox();
  const rules = [{ name: "a:ClusterPolicy:carry-to-controller", operations: ["DELETE"] }];
  const hear = (namespace, more = {}) => outbox.hear({ operation: "DELETE", namespace, ...more }, rules, true);
  const collect = (leader, done = []) => JSON.parse(outbox.collect(leader, done));
  hear("a");
  hear("a", { dryRun: true });
  const [{ id }] = collect("first").carried;
  expect([
    collect("first").carried.length,
    collect("second").carried.length,
    collect("third", [id]).carried.length,
  ]).toEqual([0, 1, 0]);

  for (let count = 0; count < 40; count++) hear("flood", { oldObject: "x".repeat(2 ** 20) });
  hear("quiet");
  const { carried, lost } = collect("third");
  expect([carried.at(-1).request.namespace, lost]).toEqual(["quiet", 36]);
});

test.each([
  ["*/5 * * * *", "2030-01-01T00:05:00.000Z"],
  ["10/20 3 * * ?", "2030-01-01T03:10:00.000Z"],
  ["0 0 15 * MON", "2030-01-07T00:00:00.000Z"],
  ["@midnight", "2030-01-02T00:00:00.000Z"],
  ["@every 90s", "2030-01-01T00:01:30.000Z"],
])("the schedule %s is next due at %s", (schedule, due) => {
  expect(new Date(nextRun(schedule, Date.parse("2030-01-01T00:00:00Z"))).toISOString()).toBe(due);
});

test("a ttl is a duration from the object's creation or a time, and nothing else", () => {
  const expiry = (ttl) =>
    expiryOf({ creationTimestamp: "2030-01-01T00:00:00Z", labels: { "cleanup.kyverno.io/ttl": ttl } });
  const times = ["1h30m", "2d", "1w", "2031-02-03", "2031-02-03T040506Z"].map((ttl) =>
    new Date(expiry(ttl)).toISOString().slice(0, 19),
  );
  expect(times).toEqual([
    "2030-01-01T01:30:00",
    "2030-01-03T00:00:00",
    "2030-01-08T00:00:00",
    "2031-02-03T00:00:00",
    "2031-02-03T04:05:06",
  ]);
  expect(["", "5", "soon", "2031-02-30", "2031"].map(expiry)).toEqual(Array(5).fill(undefined));
});

import { applyPatch } from "rfc6902";
import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { kinds } from "../kube/kinds.ts";
import { stateOf } from "../rules/state.ts";
import { activateAll, ruleSetOf } from "../ruleset/rule-set.ts";
import { MODULE } from "../ruleset/traits.ts";
import { Deadline } from "./deadline.ts";
import { decide } from "./engine.ts";

const mutator = (name, mutate, fields = {}) => ({ name, mutate, ...fields });

async function run(mutators, object, { oldObject, kind = "ConfigMap", ms = 60_000 } = {}) {
  const { group, versions } = kinds[kind];
  const probe = { object: { apiVersion: [group, versions[0]].filter(Boolean).join("/"), kind } };
  const config = parseConfig();
  const parts = mutators.map(({ once = false, ...rule }) =>
    activateAll([{ ...rule, match: [kinds[kind]], probe }], config, { ...MODULE, once }),
  );
  const request = { uid: "1", operation: oldObject ? "UPDATE" : "CREATE", object, oldObject };
  const deadline = new Deadline(ms);
  const decision = await decide(ruleSetOf(parts, config, []).rules, {
    request,
    state: stateOf([]),
    deadline,
  });
  deadline.release();
  const patched = structuredClone(object);
  applyPatch(patched, decision.patch);
  expect(patched).toEqual(decision.object);
  return decision;
}

test("mutators run by name, or after those that they name", async () => {
  const first = (name, fields) => mutator(name, (object) => void (object.first ??= name), fields);
  expect((await run([first("b"), first("a")], {})).object).toEqual({ first: "a" });
  expect((await run([first("b"), first("a", { after: ["b"] })], {})).object).toEqual({ first: "b" });
  await expect(run([first("a", { after: ["b"] }), first("b", { after: ["a"] })], {})).rejects.toThrow(
    "a after b after a",
  );
  await expect(run([first("a", { after: ["c"] })], {})).rejects.toThrow('rule "a": after: c: there is no such rule');
});

test("they run until nothing changes, and two that undo each other fail by name", async () => {
  const follower = mutator("a", (object) => void (object.copy = object.value));
  const setter = (name, value) => mutator(name, (object) => void (object.value = value));
  expect(await run([follower, setter("b", 1)], {})).toMatchObject({ object: { value: 1, copy: 1 }, failures: [] });
  const { failures } = await run([setter("a", 1), setter("b", 2)], {});
  expect(failures).toMatchObject([{ rule: "a", reason: expect.stringContaining("changes: a, b") }, { rule: "b" }]);
});

test("those that run once do so in the order given, and the others answer them", async () => {
  const appends = (name) => mutator(name, (object) => void (object.trail += name), { once: true });
  const follower = mutator("a", (object) => void (object.copy = object.trail));
  expect(await run([appends("z"), follower, appends("b")], { trail: "" })).toMatchObject({
    object: { trail: "zb", copy: "zb" },
    failures: [],
  });
});

test("one that hangs, and may be skipped, leaves time for the next", async () => {
  const hangs = mutator("a", () => new Promise(() => {}), { onError: "admit" });
  const next = mutator("b", async (object) => void (object.done = true));
  expect(await run([hangs, next], {}, { ms: 50 })).toMatchObject({
    object: { done: true },
    failures: [{ rule: "a", mode: "warn" }],
  });
});

const app = { name: "app", image: "app" };
const pod = { metadata: {}, spec: { containers: [app], tolerations: [{ key: "a" }] } };
const withSpec = (fields) => ({ ...pod, spec: { ...pod.spec, ...fields } });

test.each([
  ["adds a variable", ({ containers }) => (containers[0].env = [{ name: "A" }]), pod],
  ["removes a toleration", (spec) => (spec.tolerations = []), pod],
  [
    "adds a toleration",
    (spec) => spec.tolerations.push({ key: "b" }),
    withSpec({ tolerations: [{ key: "a" }, { key: "b" }] }),
  ],
  [
    "puts a container first and changes every image",
    ({ containers }) => [containers.unshift({ name: "sidecar" }), containers.forEach((one) => (one.image = "mirror"))],
    withSpec({ containers: [{ ...app, image: "mirror" }] }),
  ],
])("an update of a Pod keeps only the legal part of a mutator that %s", async (_, edit, expected) => {
  const { object } = await run([mutator("a", ({ spec }) => void edit(spec))], pod, { kind: "Pod", oldObject: pod });
  expect(object).toEqual(expected);
});

test("a fixed field may be brought back to what is stored, as when a manifest is applied again", async () => {
  const stored = { spec: { template: { marked: true } } };
  const marker = mutator("a", ({ spec }) => void (spec.template.marked = true));
  const sent = { spec: { template: {} } };
  expect((await run([marker], sent, { kind: "Job", oldObject: stored })).object).toEqual(stored);
  expect((await run([marker], sent, { kind: "Job", oldObject: sent })).patch).toEqual([]);
});

test("an immutable ConfigMap keeps its data, and an object that is being deleted is left alone", async () => {
  const editor = mutator("a", (object) => void (object.data.a = "1"));
  for (const object of [
    { data: {}, immutable: true },
    { data: {}, metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } },
  ]) {
    expect((await run([editor], object, { oldObject: object })).patch).toEqual([]);
  }
});

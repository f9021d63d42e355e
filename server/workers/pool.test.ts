import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { scratchDir } from "../../test/scratch.ts";
import { Deadline } from "../engine/deadline.ts";
import { decide } from "../engine/engine.ts";
import { stateOf, StateUnavailable } from "../rules/state.ts";
import { deepFreeze } from "../support/json.ts";

const configMap = (data, name = "m") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "a" },
  data,
});

async function write(ruleSet, data, { namespace = "a", state = stateOf([]), phase = "validate", username } = {}) {
  const deadline = new Deadline(60_000);
  const request = { uid: "1", operation: "CREATE", namespace, userInfo: { username }, object: configMap(data) };
  return decide(ruleSet.targets.get(`/${phase}/configmaps`).rules, { request, state, deadline }).finally(() =>
    deadline.release(),
  );
}

async function load(code, workers = {}) {
  const file = join(scratchDir(), "rule.ts");
  const rule = `{ name: "test", match: [kinds.ConfigMap], probe: { object: { apiVersion: "v1", kind: "ConfigMap" } }, ${code} }`;
  writeFileSync(file, `import { defineRule, kinds } from "gatehouse";\nexport default defineRule(${rule});`);
  const ruleSet = await loadRuleSet(parseConfig({ modules: [file], workers }));
  onTestFinished(() => ruleSet.workers.close());
  return { ...ruleSet, file };
}

describe("a rule with a bug", () => {
  let ruleSet;
  const incidents = [];
  beforeAll(async () => {
    const modules = [fileURLToPath(new URL("../../test/modules/buggy.ts", import.meta.url))];
    ruleSet = await loadRuleSet(parseConfig({ modules, workers: { timeBudget: "600ms", memoryLimit: "40Mi" } }));
    ruleSet.workers.on("incident", (incident) => incidents.push(incident));
  });
  afterAll(() => ruleSet.workers.close());

  test.each([
    ["timer", /is not valid JSON \(at .*buggy.ts:7\)/],
    ["rejection", /nobody awaited this \(at .*buggy.ts:8\)/],
    ["exit", /it called process.exit \(at .*buggy.ts:9\)/],
    // On a busy machine the time may run out first.
    ["heap", /used more than 40Mi|held its thread/],
    ["buffers", /used more than 40Mi/],
    ["leak", /used more than 40Mi/],
    ["regex", /held its thread for more than 600 ms/],
    ["loop-after-await", /held its thread for more than 600 ms/],
  ])("%s fails that write alone, and hides no other rule's result", async (bug, reason) => {
    const [offending, bystander] = await Promise.all([
      write(ruleSet, { bug, other: "yes" }, { namespace: bug }),
      write(ruleSet, { forbidden: "yes" }),
    ]);
    expect(offending.failures).toEqual([{ rule: "buggy", mode: "enforce", reason: expect.stringMatching(reason) }]);
    expect(offending.violations).toMatchObject([{ rule: "neighbour" }]);
    expect(bystander).toMatchObject({ failures: [], violations: [{ rule: "buggy" }] });
    expect(await write(ruleSet, { forbidden: "yes" }, { namespace: bug })).toMatchObject({
      violations: [{ rule: "buggy" }],
    });
  });

  test("a loop that starts after the answer is put down to its rule", async () => {
    incidents.length = 0;
    await write(ruleSet, { bug: "loop-after-answer" }, { namespace: "late" });
    await expect.poll(() => incidents).toContainEqual(expect.objectContaining({ rule: "buggy", cause: "stall" }));
    expect([...ruleSet.workers.isolated.keys()]).toEqual(["buggy"]);
  });

  test.each(["loop", "slow"])("a namespace that keeps setting off %s waits behind the others", async (bug) => {
    const order = [];
    const send = (data, namespace) => write(ruleSet, data, { namespace }).then(() => order.push(namespace));
    const count = bug === "loop" ? 3 : 12;
    await Promise.all([...Array.from({ length: count }, () => send({ bug }, `again-${bug}`)), send({}, "bystander")]);
    expect(order.at(-1)).toBe(`again-${bug}`);
  });
});

test("lookups stay synchronous, frozen and current, and a stale one can be handed off", async () => {
  const ruleSet = await load(`lookups: [kinds.ConfigMap], async validate(_, { state, warn }) {
    const all = state.list(kinds.ConfigMap, "a");
    const one = await state.get(kinds.ConfigMap, "x", "a");
    warn(JSON.stringify([all.map(({ data }) => data.v), one?.data.v, all.every(({ data }) => Object.isFrozen(data))]));
    return [];
  }`);
  const [x, y, z] = ["x", "y", "z"].map((name) => configMap({ v: name }, name));
  const seenAmong = async (...objects) =>
    JSON.parse((await write(ruleSet, {}, { state: stateOf(objects) })).warnings[0]);
  expect(await seenAmong(x, y, z)).toEqual([["x", "y", "z"], "x", true]);
  expect(await seenAmong(configMap({ v: "new" }, "y"), z)).toEqual([["new", "z"], null, true]);
  expect(await seenAmong()).toEqual([[], null, true]);

  const list = () => {
    throw new StateUnavailable("stale");
  };
  const { failures } = await write(ruleSet, {}, { state: { ...stateOf([]), list } });
  expect(failures).toMatchObject([{ handOff: true, reason: expect.stringContaining("stale") }]);
});

test("a listed object that is nested too deep to send fails its rule, and only until it is gone", async () => {
  const ruleSet = await load(`lookups: [kinds.ConfigMap], validate(_, { state, warn }) {
    warn(state.list(kinds.ConfigMap).map(({ metadata }) => metadata.name).join());
    return [];
  }`);
  const plain = configMap({}, "plain");
  const deep = deepFreeze(configMap(JSON.parse(`${"[".repeat(9000)}${"]".repeat(9000)}`), "deep"));
  const among = (...objects) => write(ruleSet, {}, { state: stateOf(objects) });
  expect((await among(plain, deep)).failures).toMatchObject([{ reason: expect.stringContaining("stack") }]);
  expect(await among(plain)).toMatchObject({ failures: [], warnings: ["plain"] });
});

test("a user whose new Namespaces keep stalling a rule waits behind the others", async () => {
  const ruleSet = await load(
    `match: [kinds.Namespace], probe: { object: { apiVersion: "v1", kind: "Namespace" } },
    validate({ metadata }) { while (metadata.name.startsWith("preview")); return []; }`,
    { timeBudget: "300ms" },
  );
  const order = [];
  async function create(name, username) {
    const object = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
    const request = { uid: name, operation: "CREATE", namespace: name, userInfo: { username }, object };
    const deadline = new Deadline(60_000);
    await decide(ruleSet.targets.get("/validate/namespaces").rules, { request, state: stateOf([]), deadline });
    deadline.release();
    order.push(username);
  }
  await Promise.all([...[1, 2, 3].map((index) => create(`preview-${index}`, "ci")), create("shop", "bystander")]);
  expect(order.at(-1)).toBe("ci");
});

test("a quarantined user's write to a sound namespace does not queue behind the namespaces that stall", async () => {
  const ruleSet = await load(`validate({ data }) { while (data.bug); return []; }`, { timeBudget: "300ms" });
  const apply = (data, namespace) => write(ruleSet, data, { namespace, username: "argo-cd" });
  for (const namespace of ["first", "second"]) await apply({ bug: "loop" }, namespace);

  const order = [];
  const send = (data, namespace) => apply(data, namespace).finally(() => order.push(namespace));
  const stalling = ["first", "second", "first", "second"].map((namespace) => send({ bug: "loop" }, namespace));
  expect(await send({}, "sound")).toMatchObject({ failures: [] });
  await Promise.all(stalling);
  expect(order.indexOf("sound")).toBeLessThan(2);
});

test("a mutator's patch leaves a large integer where it is, and a new worker runs the code that was loaded", async () => {
  const ruleSet = await load(`mutate({ data }) { data.list.unshift({ name: "first" }); }`);
  writeFileSync(ruleSet.file, "throw new Error('edited since')");
  const { patch } = await write(ruleSet, { list: [{ name: "big", size: 2 ** 60 }] }, { phase: "mutate" });
  expect(patch).toEqual([{ op: "add", path: "/data/list/0", value: { name: "first" } }]);
});

import { describe, expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { resource } from "../kube/object.ts";
import { StateForbidden, stateOf, StateUnavailable } from "../rules/state.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { selfTest } from "../ruleset/self-test.ts";
import { Deadline } from "./deadline.ts";
import { decide } from "./engine.ts";
import { respond } from "./response.ts";

const WIDGETS = resource("example.com/v1", "Widget");
const widget = (spec = {}) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "w" }, spec });
const rule = (fields) => ({
  name: "test",
  match: [WIDGETS],
  probe: { object: widget({ colours: ["red"] }) },
  ...fields,
});

const noRed = rule({
  name: "no-red",
  validate: ({ spec: { colours = [], shelves } }) =>
    colours.flatMap((value, index) => {
      const violation = { code: "red", field: `spec.colours[${index}]`, message: "Red.", remedy: "Repaint it." };
      return value.includes("red") ? { ...violation, value, scopes: shelves } : [];
    }),
});
const broken = rule({ name: "broken", validate: () => JSON.parse("") });
const RED = 'spec.colours[0] = "red": Red. Repaint it. [no-red/red]';
const red = widget({ colours: ["red"] });

function activate(rules, settings = {}) {
  return buildRuleSet(rules, parseConfig({ rules: settings })).rules;
}

async function review(rules, request, { settings = {}, state = [], ms = 60_000 } = {}) {
  const deadline = new Deadline(ms);
  const operation = request.oldObject ? "UPDATE" : "CREATE";
  const full = { uid: "1", namespace: "team-a", operation, ...request };
  const decision = await decide(activate(rules, settings), { request: full, state: stateOf(state), deadline });
  deadline.release();
  return respond("1", decision);
}

describe("modes", () => {
  const inMode = (mode) => review([noRed], { object: red }, { settings: { "no-red": { mode } } });

  test("enforce refuses with 403", async () => {
    expect(await inMode("enforce")).toMatchObject({ allowed: false, status: { code: 403, message: RED } });
  });

  test("warn admits with a warning", async () => {
    expect(await inMode("warn")).toMatchObject({ allowed: true, warnings: [RED] });
  });

  test("audit tells only the audit log, and leaves the value out", async () => {
    const violations = '[{"rule":"no-red","mode":"audit","code":"red","field":"spec.colours[0]"}]';
    expect(await inMode("audit")).toEqual({ uid: "1", allowed: true, auditAnnotations: { violations } });
  });

  test("off does nothing", async () => {
    expect(await inMode("off")).toEqual({ uid: "1", allowed: true });
  });

  test("a mutator patches in enforce mode, and only says what it would do in warn mode", async () => {
    const painter = rule({ mutate: ({ spec }) => void (spec.colour = "blue") });
    const { patch } = await review([painter], { object: widget() });
    expect(JSON.parse(atob(patch))).toEqual([{ op: "add", path: "/spec/colour", value: "blue" }]);

    const warned = await review([painter], { object: widget() }, { settings: { test: { mode: "warn" } } });
    expect(warned.patch).toBeUndefined();
    expect(warned.warnings).toEqual([expect.stringContaining("/spec/colour: Once it is enforced, this rule will add")]);
  });
});

describe("the ratchet", () => {
  test.each([
    ["keeps an old violation", { colours: ["red"] }, { colours: ["red"], size: 2 }, true],
    ["moves it in its list", { colours: ["red"] }, { colours: ["blue", "red"] }, true],
    ["takes it off a shelf", { colours: ["red"], shelves: ["a", "b"] }, { colours: ["red"], shelves: ["b"] }, true],
    ["brings in the first", { colours: ["blue"] }, { colours: ["red"] }, false],
    ["adds a second like it", { colours: ["red"] }, { colours: ["red", "red"] }, false],
    ["swaps it for another", { colours: ["red"] }, { colours: ["dark red"] }, false],
    ["carries it to a new place", { colours: ["red"], shelves: ["a"] }, { colours: ["red"], shelves: ["b"] }, false],
  ])("on an update that %s", async (_, before, after, allowed) => {
    expect(await review([noRed], { oldObject: widget(before), object: widget(after) })).toMatchObject({ allowed });
  });

  test("gives a terminating object no free pass", async () => {
    const object = { ...red, metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } };
    expect(await review([noRed], { oldObject: widget(), object })).toMatchObject({ allowed: false });
  });

  test("blames the one that was added", async () => {
    const update = { oldObject: widget({ colours: ["blue", "red"] }), object: widget({ colours: ["red", "red"] }) };
    expect((await review([noRed], update)).status.message).toBe(RED);
  });

  test("judges the stored object as a create, so a rule about changes is not excused by itself", async () => {
    const kept = rule({ validate: (_, context) => (context.oldObject ? noRed.validate(context.oldObject) : []) });
    const careless = rule({ validate: (_, context) => noRed.validate(context.oldObject) });
    for (const one of [kept, careless]) {
      expect((await review([one], { oldObject: red, object: widget() })).status.code).toBe(403);
    }
  });

  test("can be turned off", async () => {
    const strict = { ...noRed, ratchet: false };
    expect(await review([strict], { oldObject: red, object: red })).toMatchObject({ allowed: false });
  });
});

describe("could not decide", () => {
  const undecided = (text) => ({ allowed: false, status: { code: 500, message: expect.stringContaining(text) } });

  test.each([
    ["throws", () => JSON.parse(""), 'could not decide: rule "test" failed: Unexpected end of JSON input'],
    ["rejects", () => Promise.reject("no"), 'rule "test" failed: no'],
    ["returns nothing", () => {}, "must return a list of violations"],
    ["returns text", () => ["bad"], "must return a list of violations"],
    ["reads an undeclared kind", (_, { state }) => state.list(WIDGETS), "without listing that kind under lookups"],
  ])("a rule that %s gives 500, not a refusal", async (_, validate, text) => {
    expect(await review([rule({ validate })], { object: red })).toMatchObject(undecided(text));
  });

  test("a rule that never answers is cut off at the deadline, and its signal aborts", async () => {
    let signal;
    const hangs = rule({ validate: (_, context) => new Promise(() => (signal = context.signal)) });
    expect(await review([hangs], { object: red }, { ms: 20 })).toMatchObject(undecided("by the deadline"));
    expect(signal.aborted).toBe(true);
  });

  test("a mutator that fails half-way, or sets what JSON cannot hold, sends no patch", async () => {
    for (const mutate of [({ spec }) => (spec.a = 1).b.c, ({ spec }) => void (spec.a = 1n)]) {
      const response = await review([rule({ mutate })], { object: widget() });
      expect(response).toMatchObject(undecided("could not decide"));
      expect(response.patch).toBeUndefined();
    }
  });

  test("a failure does not hide another rule's refusal", async () => {
    const { status } = await review([broken, noRed], { object: red });
    expect(status).toMatchObject({ code: 403, message: expect.stringContaining(`2 problems:\n- ${RED}\n- could not`) });
  });

  test("a rule that is late hides no other's refusal", async () => {
    const hangs = rule({ validate: () => new Promise(() => {}) });
    const { status } = await review([hangs, noRed], { object: red }, { ms: 20 });
    expect(status).toMatchObject({ code: 403, message: expect.stringMatching(/no-red\/red.*by the deadline/s) });
  });

  test("onError: admit turns a failure into a warning, in the rule or in the Config", async () => {
    const admitted = { allowed: true, warnings: [expect.stringContaining('rule "broken" failed')] };
    expect(await review([{ ...broken, onError: "admit" }], { object: red })).toMatchObject(admitted);
    expect(await review([broken], { object: red }, { settings: { broken: { onError: "admit" } } })).toMatchObject(
      admitted,
    );
    expect(await review([{ ...noRed, onError: "admit" }], { object: red })).toMatchObject({ allowed: false });
  });

  test("a rule that only warns cannot fail a write", async () => {
    const response = await review([{ ...broken, mode: "warn" }], { object: red });
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining("could not decide")] });
  });
});

test("on DELETE a rule gets the stored object, and only if it asks for deletions", async () => {
  const deletion = { operation: "DELETE", object: null, oldObject: red };
  const guard = { ...noRed, match: [{ resource: WIDGETS, operations: ["DELETE"] }] };
  expect(await review([guard], deletion)).toMatchObject({ allowed: false });
  expect(await review([noRed], deletion)).toMatchObject({ allowed: true });
});

test("a rule sees the user and what it looks up", async () => {
  const stored = { ...widget({ size: 7 }), metadata: { name: "w", namespace: "team-a" } };
  const curious = rule({
    lookups: [WIDGETS],
    async validate(_, { state, namespace, user, warn }) {
      const found = await state.get(WIDGETS, "w", namespace);
      warn(`${user.username} ${found.spec.size} ${state.list(WIDGETS, "team-b").length}`);
      return [];
    },
  });
  const { warnings } = await review([curious], { object: red, userInfo: { username: "dev" } }, { state: [stored] });
  expect(warnings).toEqual(["dev 7 0"]);
});

test("a reply stays small and printable, whatever the object holds", async () => {
  const { status } = await review([noRed], { object: widget({ colours: Array(500).fill("red\u202e".repeat(999)) }) });
  expect(status.message).toMatch(/^500 problems:/);
  expect(status.message).toMatch(/and 400 more$/);
  expect(status.message).not.toContain("\u202e");
  expect(status.message.length).toBeLessThan(150_000);
});

test("a refusal is grouped by rule, and a rule that finds hundreds crowds out no other", async () => {
  const other = { ...noRed, name: "other", validate: (object) => noRed.validate(object).slice(0, 1) };
  const { status } = await review([noRed, other], { object: widget({ colours: Array(500).fill("red") }) });
  expect(status.message).toMatch(/^501 problems:\n\nno-red:\n- spec.*\n- and 450 more\n\nother:\n- spec[^\n]*$/s);
});

test("a module that edits the object which it judges hides nothing from the next", async () => {
  const meddler = rule({ name: "meddler", validate: ({ spec }) => spec.colours.splice(0) && [] });
  const { rules } = buildRuleSet([], parseConfig(), { rules: [meddler, noRed] });
  const request = { uid: "1", operation: "CREATE", object: widget({ colours: ["red"] }) };
  const { violations } = await decide(rules, { request, state: stateOf([]), deadline: new Deadline(60_000) });
  expect(violations).toMatchObject([{ rule: "no-red" }]);
});

test("the self-test names a rule that ignores its probe or fails on it", async () => {
  const idle = rule({ name: "idle", validate: () => [] });
  expect(
    await selfTest(activate([noRed, idle, broken]), { config: parseConfig(), stateOf }, new Deadline(60_000)),
  ).toEqual([
    'rule "idle" neither flagged nor changed its probe',
    'rule "broken" failed on its probe: Unexpected end of JSON input',
  ]);
});

test.each([
  ["cannot be read now leave the write to another replica", StateUnavailable, { failures: [{ handOff: true }] }],
  ["are forbidden excuse nothing", StateForbidden, { violations: [{ rule: "no-red" }] }],
])("exceptions that %s", async (_, Unreadable, expected) => {
  const list = () => {
    throw new Unreadable();
  };
  const state = { ...stateOf([]), list, live: async () => list() };
  const [request, deadline] = [{ uid: "1", operation: "CREATE", object: red }, new Deadline(60_000)];
  const decision = await decide(activate([noRed]), { request, state, deadline }).finally(() => deadline.release());
  expect(decision).toMatchObject({ violations: [], failures: [], ...expected });
});

test.each([
  ["the stored object did not meet", "object.spec.shown", false],
  ["the stored object met", "has(object.spec.shown)", true],
  ["fails on the stored object", "object.spec.shown || object.spec.absent", true],
  ["asks what the user may do", 'authorizer.path("/").check("get").allowed()', false],
])("under a condition that %s (%s), an old violation is excused: %s", async (_, expression, allowed) => {
  const match = [{ resource: WIDGETS, matchConditions: [{ name: "shown", expression }] }];
  const [oldObject, object] = [false, true].map((shown) => widget({ colours: ["red"], shown }));
  const { rules } = buildRuleSet([], parseConfig(), { rules: [{ ...noRed, match }] });
  const [request, deadline] = [{ uid: "1", operation: "UPDATE", object, oldObject }, new Deadline(60_000)];
  const decision = await decide(rules, { request, state: stateOf([]), deadline }).finally(() => deadline.release());
  expect([decision.violations.length === 0, decision.failures]).toEqual([allowed, []]);
});

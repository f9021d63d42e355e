import { describe, expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { kinds } from "../kube/kinds.ts";
import { stateOf } from "../rules/state.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { Deadline } from "./deadline.ts";
import { verdictOf } from "./decision.ts";
import { decide } from "./engine.ts";
import { MOST_VIOLATIONS, TOO_MANY } from "./violations.ts";

const holding = (items, metadata = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata, items });
const many = (item, count = 2 * MOST_VIOLATIONS) => Array(count).fill(item);

function* flagEach({ items }) {
  for (const [index, code] of items.entries())
    yield { code, field: `items[${index}]`, message: "No.", remedy: "Undo." };
}

async function judge(body, object, { oldObject, excused } = {}) {
  const rule = { name: "test", match: [kinds.ConfigMap], probe: { object: holding(["a"]) }, ...body };
  const exception = {
    apiVersion: "gatehouse.dev/v1alpha1",
    kind: "RuleException",
    metadata: { name: "old" },
    spec: { rules: excused, reason: "A test" },
  };
  const request = { uid: "1", namespace: "a", operation: oldObject ? "UPDATE" : "CREATE", object, oldObject };
  const deadline = new Deadline(60_000);
  const review = { request, state: stateOf(excused ? [exception] : []), deadline };
  return decide(buildRuleSet([rule], parseConfig()).rules, review).finally(() => deadline.release());
}

const verdict = async (object, more) => verdictOf(await judge({ validate: flagEach }, object, more));

test("a rule is read no further than the limit, whether it yields or lists", async () => {
  let read = 0;
  function* counted(object) {
    for (const violation of flagEach(object)) yield (read++, violation);
  }
  for (const validate of [counted, (object) => [...flagEach(object)]]) {
    const { violations } = await judge({ validate }, holding(many("a")));
    expect([violations.length, violations[0].code]).toEqual([MOST_VIOLATIONS + 1, TOO_MANY]);
  }
  expect(read).toBe(MOST_VIOLATIONS + 1);
});

test("a rule's warnings stop at a limit, and the rest are counted", async () => {
  const validate = ({ items }, { warn }) => (items.forEach(warn), []);
  const { warnings } = await judge({ validate }, holding(many("a", 1500)));
  expect([warnings.length, warnings.at(-1)]).toEqual([1001, "and 500 more"]);
});

describe("a violation beyond the limit", () => {
  const [old, worse] = [holding(many("a")), holding([...many("a"), "b"])];

  test("is not excused by the ratchet", async () => {
    expect(await verdict(worse, { oldObject: old })).toBe("refused");
    expect(await verdict(old, { oldObject: holding(many("a", MOST_VIOLATIONS)) })).toBe("refused");
  });

  test("does not keep the object from being deleted", async () => {
    const going = (finalizers) => holding(many("a"), { deletionTimestamp: "2026-01-01T00:00:00Z", finalizers });
    expect(await verdict(going([]), { oldObject: going(["example.com/hold"]) })).toBe("admitted");
  });

  test("is excused only by an exception for the whole rule", async () => {
    expect(await verdict(worse, { excused: ["test/a"] })).toBe("refused");
    expect(await verdict(worse, { excused: ["test/a", `test/${TOO_MANY}`] })).toBe("refused");
    expect(await verdict(worse, { excused: ["test"] })).toBe("admitted");
  });
});

describe("a mutator", () => {
  const objects = (count) => holding(Array.from({ length: count }, () => ({})));

  test("never copies a huge list that it does not read", async () => {
    const object = objects(60_000);
    const decision = await judge({ mutate: ({ metadata }) => void (metadata.name = "a") }, object);
    expect(decision.patch).toEqual([{ op: "add", path: "/metadata/name", value: "a" }]);
    expect(decision.object.items === object.items).toBe(true);
  });

  test.for([20_000, 60_000])("refuses to change %i items", async (count) => {
    const decision = await judge({ mutate: ({ items }) => items.forEach((item) => (item.a = 1)) }, objects(count));
    expect(decision).toMatchObject({ violations: [{ code: "too-large" }], failures: [], patch: [] });
  });
});

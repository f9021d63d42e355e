// What the comparison with Kyverno's CLI cannot show.
import { expect, test } from "vitest";
import { CostError } from "../../../../cel/cel.ts";
import { describeError } from "../../field-errors.ts";
import { scopeOfCreate } from "../testing/oracle.ts";
import { compilePatternCheck } from "./check.ts";

function judge(pattern, object, costBudget?) {
  const errors = [];
  const check = compilePatternCheck({ pattern }, [], errors);
  expect(errors).toEqual([]);
  return check(object, scopeOfCreate(object, costBudget));
}

const labelled = (labels) => ({ metadata: { labels } });

test.each([
  ["every key that fits must match", { "=(a/*)": "good" }, { result: "fail", paths: ["/metadata/labels/a/2/"] }],
  [
    "one that fits is enough for a condition",
    { "(a/*)": "bad", team: "?*" },
    { result: "fail", paths: ["/metadata/labels/team/"] },
  ],
  ["a condition that none meets skips", { "(a/*)": "other", team: "?*" }, { result: "skip" }],
])("of several labels, in any order, %s", (_, pattern, expected) => {
  expect(judge(labelled(pattern), labelled({ "a/1": "good", "a/2": "bad" }))).toEqual(expected);
  expect(judge(labelled(pattern), labelled({ "a/2": "bad", "a/1": "good" }))).toEqual(expected);
});

test("a value that quotes Kyverno's words for a skip still fails", () => {
  expect(judge({ image: "safe/*" }, { image: "conditional anchor mismatch" }).result).toBe("fail");
});

test("a whole number is spelt as in a cluster", () => {
  expect(judge({ port: "80?0" }, { port: 8080 }).result).toBe("pass");
});

test("the names of a prototype's fields are ordinary keys", () => {
  expect(judge({ "X(constructor)": null, "=(toString)": "x" }, {}).result).toBe("pass");
  const [pattern, object] = ['{"__proto__": {"a": 1}}', '{"__proto__": {"a": 2}}'].map((text) => JSON.parse(text));
  expect(judge(pattern, object)).toEqual({ result: "fail", paths: ["/__proto__/a/"] });
});

test("a variable is resolved for each object, and may give an operator or a key", () => {
  const check = compilePatternCheck({ pattern: { "{{ request.object.key }}": "<={{ request.object.most }}" } }, [], []);
  const results = [1, 3]
    .map((most) => ({ key: "size", most, size: 2 }))
    .map((one) => check(one, scopeOfCreate(one)).result);
  expect(results).toEqual(["fail", "pass"]);
});

test.each([
  ["a long list", { items: [{ a: 1 }] }, { items: Array.from({ length: 10_000 }, () => ({ a: 1 })) }],
  ["a wildcard on long text", { text: `*${"a".repeat(100)}b` }, { text: "a".repeat(100_000) }],
  ["many alternatives", { text: "x|".repeat(10_000) }, { text: "y" }],
  ["a large pattern from a variable", { text: "{{ request.object.big }}" }, { text: "x", big: "x|".repeat(100_000) }],
])("%s is charged for", (_, pattern, object) => {
  expect(() => judge(pattern, object, 5000)).toThrow(CostError);
});

test.each([
  [{ pattern: { spec: { "+(a)": 1 } } }, 'validate.pattern.spec["+(a)"]: Only a mutation can add a field.'],
  [{ pattern: { "^(a)": { b: 1 } } }, 'validate.pattern["^(a)"]: An existence anchor needs a list.'],
  [{ anyPattern: { a: 1 } }, "validate.anyPattern: It is not a list."],
  [
    { anyPattern: [labelled({ on: true })] },
    "validate.anyPattern[0].metadata.labels.on: Labels and annotations are text.",
  ],
])("%j is refused", (written, message) => {
  const errors = [];
  compilePatternCheck(written, ["rule", "validate"], errors);
  expect(errors.map(describeError)).toEqual([expect.stringContaining(message)]);
});

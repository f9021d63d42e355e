// What Gatehouse promises beyond Kyverno's results, which jmespath/kyverno.test.ts compares.
import { expect, test } from "vitest";
import { CostError, fail } from "../../../cel/errors.ts";
import { describeError } from "../field-errors.ts";
import { compileConditions } from "./conditions/conditions.ts";
import { scopeOf } from "./testing/oracle.ts";
import { compileApiPath, compileExpression, compileTemplate } from "./variables.ts";

function resolve(written, values, compile = compileTemplate, budget?) {
  const errors = [];
  const template = compile(written, ["field"], errors);
  expect(errors).toEqual([]);
  return template.resolve(scopeOf(values, budget));
}

function errorsOf(written, compile = compileTemplate) {
  const errors = [];
  compile(written, ["field"], errors);
  return errors.map(describeError).join("\n");
}

test("a variable that stands alone keeps its type, in values and in keys", () => {
  const tree = { "{{ name }}": ["{{ n }}", "{{ n }}s", "\\{{ n }}"], ["__proto__"]: "{{ list[{{ n }}] }}" };
  const found = resolve(tree, { name: "a", n: 1, list: [0, { b: null }] });
  expect(JSON.stringify(found)).toBe('{"a":[1,"1s","{{ n }}"],"__proto__":{"b":null}}');
});

test("{{ @ }} is the object's own field, and $( ) another of the document", () => {
  const tree = { "(spec)": { items: [{ "a.b": "{{ @ }}!", low: "5", high: "$(>=./../low)", text: "\\$(HOME)" }] } };
  const request = { object: { spec: { items: [{ "a.b": "x" }] } } };
  expect(resolve(tree, { request })["(spec)"].items).toEqual([{ "a.b": "x!", low: "5", high: ">=5", text: "$(HOME)" }]);
});

test("on a deletion, request.object in braces is the object that is going", () => {
  const request = { operation: "DELETE", object: null, oldObject: { kind: "Pod" } };
  expect(resolve("{{ request.object.kind }}", { request })).toBe("Pod");
  expect(resolve("request.object.kind", { request }, compileExpression)).toBe(null);
});

test.each(["{{ secret }}", "$(./a)", "' && secret || '", '" || secret || "', "\uFDD00\uFDD1", "\\"])(
  "%j in an object is only text",
  (text) => {
    const values = { text, secret: "leaked", map: { [text]: "own" } };
    expect(
      resolve(["{{ text }}", "<{{ text }}>", "{{ join('', ['{{ text }}']) }}", '{{ map."{{ text }}" }}'], values),
    ).toEqual([text, `<${text}>`, text, "own"]);
  },
);

test("a value stays within its part of an API path", () => {
  const path = (name) =>
    resolve("/api/v1/namespaces/{{ name }}/pods?labelSelector={{ label }}", { name, label: "a/b=c&d" }, compileApiPath);
  expect(path("a?b%2F")).toBe("/api/v1/namespaces/a%3Fb%252F/pods?labelSelector=a%2Fb%3Dc%26d");
  for (const name of ["a/secrets", "..", "."]) expect(() => path(name)).toThrow("cannot be a part of an API path");
});

test("a variable is loaded once, only if a query names it, and no operator hides that it failed", () => {
  let loads = 0;
  const scope = scopeOf({})
    .with("list", () => [++loads])
    .with("broken", () => fail("forbidden"));
  expect(compileTemplate("{{ list }}{{ list }}", [], []).resolve(scope)).toBe("[1][1]");
  expect(() => compileTemplate("{{ broken[] || 'x' }}", [], []).resolve(scope)).toThrow("forbidden");
});

test.each([
  ["{{ a[ }}", 'field: "a[" is no JMESPath'],
  ["{{ 'a }}", "a quote that is not closed"],
  [{ a: ["{{ lenght(a) }}"] }, 'field.a[0]: There is no function "lenght". Did you mean "length"?'],
  ["{{ split(a) }}", "cannot take 1 arguments"],
  ["{{ labels.my-team }}", '"double quotes"'],
  ["$(POD_NAME)", "write \\$("],
  [`{{ ${"!".repeat(300)}a }}`, "nested more than 200 deep"],
  [`{{ ${"a.".repeat(20_000)}a }}`, "longer than 20000 characters"],
  [`${"{{ '".repeat(20)}a${"' }}".repeat(20)}`, "nested more than 10 deep"],
])("a mistake is refused with its field: %#", (written, said) => {
  expect(errorsOf(written)).toContain(said);
});

const doubled = (start, step) => `{{ ${[start, ...Array(40).fill(step)].join(" | ")} }}`;

test.each([
  doubled("'a'", "[@, @]"),
  doubled("['a']", "[@, @][]"),
  doubled("'a'", "join('', [@, @])"),
  doubled("'aa'", "replace_all(@, 'a', @)"),
  doubled("'aa'", "regex_replace_all('a+', @, '$0$0')"),
  doubled("'a'", "to_string([@, @])"),
  doubled("'a'", "base64_encode(base64_encode(@))"),
  "{{ regex_match('(a|b){1000}c', long) }}",
  "{{ pattern_match('*{{ long }}b', long) }}",
  "{{ contains(long, '{{ long }}b') }}",
  "{{ random('((a{1000}){1000}){1000}')[] || 'hidden' }}",
])("work past the budget is stopped: %#", (written) => {
  expect(() => resolve(written, { long: "a".repeat(20_000) }, compileTemplate, 100_000)).toThrow(CostError);
});

test("conditions are charged for each pair that they compare", () => {
  const list = (prefix) => Array.from({ length: 1000 }, (_, index) => prefix + index);
  const conditions = compileConditions([{ key: "{{ a }}", operator: "AnyIn", value: "{{ b }}" }], [], []);
  expect(() => conditions.evaluate(scopeOf({ a: list("a"), b: list("b") }, 100_000))).toThrow(CostError);
});

test("conditions stop at the one that decides, and give the messages of those that did", () => {
  const is = (value, message) => ({ key: "{{ n }}", operator: "equals", value, message });
  const unread = { key: "{{ missing }}", operator: "Equals" };
  const evaluate = (written) => compileConditions(written, [], []).evaluate(scopeOf({ n: 1 }));
  expect(evaluate({ any: [is(2, "a"), is(1, "n is {{ n }}"), unread], all: [is(1, "{{ missing }}")] })).toEqual({
    holds: true,
    message: "n is 1; {{ missing }}",
  });
  expect(evaluate([is(1, "a"), is(2, "b"), unread])).toEqual({ holds: false, message: "b" });
  expect(errorsOf({ all: [{ operator: "AnyInn" }] }, compileConditions)).toBe(
    'field.all[0].operator: There is no such operator. Did you mean "AnyIn"?',
  );
});

test("is_external_url judges a name by its form", () => {
  const urls = [
    "https://example.com",
    "http://localhost:80",
    "http://db.shop.svc",
    "http://db.shop.svc.cluster.local.",
    "http://db",
  ];
  expect(resolve("{{ urls[?is_external_url(@)] }}", { urls })).toEqual(["https://example.com"]);
});

import { describe, expect, test } from "vitest";
import {
  AUTHORIZER_VARIABLES,
  authorizerVariables,
  CelError,
  CostError,
  Evaluation,
  kubernetes,
  LazyFields,
  mutation,
  Opaque,
  Pending,
  REQUEST,
} from "./cel.ts";

const environment = kubernetes.extend({ variables: { object: "dyn!", request: REQUEST, ...AUTHORIZER_VARIABLES } });
const evaluate = (source, object = {}) => environment.compile(source).evaluate({ object });

test.for([
  ["object.a ==", "1:12: expected a value, but found the end"],
  ["true &&\n  objct.a", '2:3: there is no variable "objct". Did you mean "object"?'],
  ["'a'.startWith('a')", '1:5: there is no function "startWith". Did you mean "startsWith"?'],
  ["sets.contain([1], [1])", 'Did you mean "sets.contains"?'],
  ["request.userinfo.groups", 'there is no field "userinfo". Did you mean "userInfo"?'],
  [
    "object.a.split()",
    '"split" does not take (dyn). Its forms are <string>.split(string), <string>.split(string, int)',
  ],
  ["request.name == 1", '1:14: no such overload: "==" does not take (string, int)'],
  ["[object.a, 'b']", "1:12: expected dyn, but found string. To mix types, wrap each in dyn()"],
  ["[1].all(x, x > 0) && x", 'there is no variable "x"'],
  ["[1].all(x)", 'the macro "all" does not take these arguments'],
  ["has(object['a'])", "has() takes a field"],
  ["object.a.matches('(')", "is no regular expression"],
  ["'\\d'", "is no escape"],
  ["cel.bind(x, 1, x)", 'there is no function "cel.bind"'],
  ["true || int('x') == 1", '1:9: cannot convert "x" to int'],
  ["'%s %s'.format([1])", "the format has 2 clauses, and 1 arguments"],
  ["[?object.a]", "expected an optional, but found dyn"],
  ["Object{}", 'there is no type "Object"'],
])("%j is refused: %s", ([source, message]) => {
  expect(() => environment.compile(source)).toThrow(message);
});

test("an expression of another type than its caller needs is refused", () => {
  expect(() => environment.compile("request.name", { returns: "bool" })).toThrow("expected bool, but found string");
});

test("a failure points at its part of the expression", () => {
  expect(() => evaluate("true &&\n object.spec.replicas > 1", { spec: {} })).toThrow("2:14: no such key: replicas");
});

test.for([
  "object.constructor == 'a' && object.__proto__ == 'b' && size(object) == 4",
  "!has(object.toString) && !('valueOf' in object) && !object.?hasOwnProperty.hasValue()",
  "!has(object.absent) && !object.exists(key, key == 'absent')",
  "type(object.whole) == int && object.whole / 2 == 1 && type(object.half) == double && type(object.half * 2.0) == double",
])("JSON is read as it is: %s", (source) => {
  const object = {
    ...JSON.parse('{"constructor": "a", "__proto__": "b", "whole": 3, "half": 0.5}'),
    absent: undefined,
  };
  expect(evaluate(source, object)).toBe(true);
});

test("a short duration is written without an exponent", () => {
  expect(evaluate("[string(duration('-15ns')), string(duration('1ns'))]")).toEqual(["-0.000000015s", "0.000000001s"]);
});

test("JSON's largest int64 is that, and overflows", () => {
  const object = JSON.parse('{"most": 9223372036854775807}');
  expect(evaluate("object.most == 9223372036854775807", object)).toBe(true);
  expect(() => evaluate("object.most + 1", object)).toThrow("integer overflow");
});

describe("cost", () => {
  const object = { items: Array.from({ length: 5000 }, (_, index) => index), text: "a".repeat(50_000) };
  const doubled = (start, step) => `[${start}]${`.map(x, ${step})`.repeat(60)}`;

  test.for([
    "object.items.all(a, object.items.all(b, true)) || true",
    "object.items.exists(a, object.items.exists(b, object.missing))",
    "object.items.all(a, a in object.items)",
    "object.items.distinct()",
    "lists.range(9223372036854775807)",
    "object.text.replace('a', object.text)",
    "object.items.map(a, '').join(object.text)",
    "object.text.matches('[ab]{1000}c')",
    "object.text.findAll('a.*b|a')",
    doubled("'a'", "x + x"),
    doubled("[1]", "x + x"),
    `${doubled("1", "[x, x]")}.all(x, x == x)`,
    `'%s'.format(${doubled("1", "{1: x, 2: x}")})`,
    `${doubled("1", "[x, x]")}.flatten(99)`,
  ])("stops %s", (source) => {
    const evaluation = new Evaluation({ costLimit: 50_000 });
    expect(() => environment.compile(source).evaluate({ object }, evaluation)).toThrow(CostError);
  });

  test("has a limit unless one is given", () => {
    expect(() => evaluate("lists.range(2000000)")).toThrow("cost limit of 1000000");
  });

  test("stops the copy of a list that holds itself many times over", () => {
    expect(() => new Evaluation({ costLimit: 50_000 }).toJson(evaluate(doubled("1", "[x, x]")))).toThrow(CostError);
  });

  test("refuses a pattern whose repeats multiply it", () => {
    expect(() => evaluate("'a'.matches(object.pattern)", { pattern: "a{1000}".repeat(100) })).toThrow("too large");
  });

  test("is shared by the expressions of one evaluation", () => {
    const [program, evaluation] = [
      environment.compile("object.items.all(a, a >= 0)"),
      new Evaluation({ costBudget: 10_000 }),
    ];
    expect(program.evaluate({ object }, evaluation)).toBe(true);
    expect(() => program.evaluate({ object }, evaluation)).toThrow("cost budget of 10000");
  });
});

describe("a library from outside", () => {
  class Image extends Opaque {
    type = "example.Image";
    tag = "latest";
  }
  const functions = {
    "image(string) -> example.Image": (text) => Object.assign(new Image(), { tag: text.split(":")[1] }),
    "<example.Image>.tag() -> string": (image) => image.tag,
    "resource.Get(string) -> dyn"(name) {
      return this.ask(name, () => this.context.get(name));
    },
  };
  const extended = environment.extend({
    libraries: [{ name: "example", functions }, mutation],
    variables: { variables: { a: "dyn", b: "dyn" } },
  });

  test("adds types and their functions", () => {
    expect(extended.compile("image('web:1').tag()").evaluate()).toBe("1");
    expect(() => extended.compile("'web'.tag()")).toThrow("does not take (string)");
  });

  test.for([
    ["resource.Get('a') == 'A' || true", true, ["a"]],
    ["['a', 'b', 'a'].exists(name, resource.Get(name) == 'C')", false, ["a", "b"]],
    ["resource.Get('broken') == 'A' || resource.Get('b') == 'B'", true, ["broken", "b"]],
  ])("waits for each answer of %s, and asks once", async ([source, result, names]) => {
    const asked = [];
    const get = async (name) => (
      asked.push(name),
      name === "broken" ? Promise.reject(new Error("no")) : name.toUpperCase()
    );
    const [program, evaluation] = [extended.compile(source), new Evaluation({ context: { get } })];
    expect(() => program.evaluate({}, evaluation)).toThrow(Pending);
    expect(await evaluation.settle(() => program.evaluate({}, evaluation))).toBe(result);
    expect(asked).toEqual(names);
  });

  test("a variable is computed once, and only if it is read", () => {
    const computed = [];
    const variables = new LazyFields((name) => computed.push(name));
    expect(extended.compile("variables.a + variables.a == 2 || variables.b").evaluate({ variables })).toBe(true);
    expect(computed).toEqual(["a"]);
  });

  test("a program says what it uses", () => {
    const { uses } = extended.compile("[object].all(request, image(variables.a).tag().lowerAscii() == request.tag)");
    expect(Object.values(uses).map((names) => [...names].toSorted().join(" "))).toEqual([
      "object variables",
      "object.* variables.a",
      "all image lowerAscii tag",
      "example standard strings",
    ]);
  });

  test("typed literals become JSON", () => {
    const source = `[JSONPatch{op: "add", path: "/" + jsonpatch.escapeKey("a/~"), value: Object.spec{size: 1.0, ?gone: optional.none()}}]`;
    const patch = new Evaluation().toJson(extended.compile(source).evaluate());
    expect(patch).toEqual([{ op: "add", path: "/a~1~0", value: { size: 1 } }]);
    expect(() => extended.compile("JSONPatch{pth: '/'}")).toThrow('Did you mean "path"?');
  });
});

describe("the authorizer", () => {
  const program = environment.compile("authorizer.requestResource.subresource('scale').check('update').reason()");

  test("asks its caller", async () => {
    const authorize = async (question) => ({ allowed: true, reason: Object.values(question).join(" ") });
    const [variables, evaluation] = [
      authorizerVariables({ group: "apps", resource: "deployments" }, authorize),
      new Evaluation(),
    ];
    expect(await evaluation.settle(() => program.evaluate(variables, evaluation))).toBe(
      "apps deployments scale update",
    );
  });

  test("fails where nothing answers", () => {
    expect(() => program.evaluate(authorizerVariables({}))).toThrow(CelError);
  });
});

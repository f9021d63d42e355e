// What the comparison with Kyverno's CLI cannot show.
import { expect, test } from "vitest";
import { CostError } from "../../../../cel/cel.ts";
import { deepFreeze } from "../../../../support/json.ts";
import { describeError } from "../../field-errors.ts";
import { POD } from "../../testing/objects.ts";
import { scopeOfCreate } from "../testing/oracle.ts";
import { compilePatch } from "./patch.ts";

function apply(fields, written, costBudget?) {
  const [errors, object] = [[], deepFreeze(structuredClone(written))];
  const patch = compilePatch(deepFreeze(fields), [], errors);
  expect(errors).toEqual([]);
  return patch(object, scopeOfCreate(object, costBudget));
}

const merge = (spec, object = POD, costBudget?) => apply({ patchStrategicMerge: { spec } }, object, costBudget).spec;
const withNote = (note) => ({ ...POD, note });

test.each([
  ['"{{ request.object.note }}"', 'x"\n- op: remove\n  path: "/spec'],
  ["{{ request.object.note }}", "x\n- op: remove\n  path: /spec"],
])("an object's text in %s adds no operation", (value, note) => {
  const patchesJson6902 = `- op: add\n  path: /copy\n  value: ${value}\n`;
  expect(apply({ patchesJson6902 }, withNote(note))).toEqual({ ...withNote(note), copy: note });
});

test.each([
  ["5", 5, "5"],
  [{ a: [1] }, { a: [1] }, '{"a":[1]}'],
  ['{"a": 1}', { a: 1 }, '{"a": 1}'],
])("without quotes, the variable %j is read as YAML", (note, bare, quoted) => {
  const patchesJson6902 = `- op: add\n  path: /copy\n  value:\n    bare: {{ request.object.note }}\n    quoted: '{{ request.object.note }}'`;
  expect(apply({ patchesJson6902 }, withNote(note)).copy).toEqual({ bare, quoted });
});

test("a missing parent may have a slash in its name", () => {
  expect(apply({ patchesJson6902: "- {op: add, path: /a~1b/c, value: 1}" }, POD)["a/b"]).toEqual({ c: 1 });
});

test("a test that fails is an error", () => {
  expect(() => apply({ patchesJson6902: "- {op: test, path: /kind, value: Job}" }, POD)).toThrow(
    'the test of "/kind" failed',
  );
});

test("each of a list's items with anchors applies", () => {
  const containers = [
    { "(name)": "app", tty: true },
    { "(name)": "log", stdin: true },
  ];
  expect(merge({ containers }).containers).toEqual([
    { ...POD.spec.containers[0], tty: true },
    { ...POD.spec.containers[1], stdin: true },
  ]);
});

test("an item without its key loses no other item", () => {
  const object = { ...POD, spec: { volumes: [{ emptyDir: {} }, { name: "a" }] } };
  expect(merge({ volumes: [{ name: "b" }] }, object).volumes).toEqual([{ name: "b" }, ...object.spec.volumes]);
  expect(() => merge({ containers: [{ tty: true }] })).toThrow("an item of the patch at /spec/containers has no name");
});

test("a $patch alone in a list is for the whole list", () => {
  expect(merge({ containers: [{ name: "only" }, { $patch: "replace" }] }).containers).toEqual([{ name: "only" }]);
  expect(merge({ containers: [{ $patch: "delete" }] })).not.toHaveProperty("containers");
});

test("the names of a prototype's fields are ordinary keys", () => {
  const spec = merge(JSON.parse('{"+(constructor)": 1, "__proto__": {"a": 1}}'), { ...POD, spec: {} });
  expect(JSON.stringify(spec)).toBe('{"__proto__":{"a":1},"constructor":1}');
});

const many = { ...POD, spec: { containers: Array.from({ length: 10_000 }, (_, index) => ({ name: `c${index}` })) } };

test.each([
  [
    "a condition on many items",
    { patchStrategicMerge: { spec: { containers: [{ "(name)": "x", tty: true }] } } },
    many,
  ],
  ["a merge into many items", { patchStrategicMerge: { spec: { containers: [{ name: "x" }] } } }, many],
  ["a long key", { patchStrategicMerge: { ["(".repeat(200_000)]: 1 } }, POD],
  ["a long name", { patchStrategicMerge: {} }, { ...POD, spec: { containers: [{ name: "x".repeat(200_000) }] } }],
  ["a far index", { patchesJson6902: "- {op: add, path: /list/999999999/a, value: 1}" }, POD],
])("%s is charged for", (_, fields, object) => {
  expect(() => apply(fields, object, 5000)).toThrow(CostError);
});

test.each([
  [{ patchesJson6902: "op: add" }, "patchesJson6902: It is no JSON Patch: it is not a list."],
  [{ patchesJson6902: "- {op: put, path: /a}" }, "the op of item 0 is none of add, remove"],
  [{ patchesJson6902: "- {op: add, path: a}" }, "the path of item 0 does not start with a slash."],
  [{ patchesJson6902: "- op: add\n  path: [" }, "Missing closing ] or }."],
  [{ patchStrategicMerge: [] }, "patchStrategicMerge: It is not a map."],
])("%j is refused", (fields, message) => {
  const errors = [];
  compilePatch(fields, [], errors);
  expect(errors.map(describeError)).toEqual([expect.stringContaining(message)]);
});

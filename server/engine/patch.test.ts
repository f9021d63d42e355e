import fc from "fast-check";
import { expect, test } from "vitest";
import { Draft } from "./patch.ts";

const RUNS = { seed: 6902, numRuns: 1000 };

const set = (parent, key, value) =>
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });

/** RFC 6902, strictly, on values that may hold BigInts. The library's own applyPatch skips `__proto__`. */
function applyPatch(document, patch) {
  const locate = (pointer) => {
    const steps = pointer.split("/").slice(1);
    const keys = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const key = keys.pop();
    return [keys.reduce((parent, step) => existing(parent, step), document), key];
  };
  const existing = (parent, key) => {
    if (!Object.hasOwn(parent, key)) throw new Error(`there is no ${key}`);
    return parent[key];
  };
  const remove = (pointer) => {
    const [parent, key] = locate(pointer);
    const value = existing(parent, key);
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete parent[key];
    return value;
  };
  for (const { op, path, from, value } of patch) {
    const removed = op === "add" ? undefined : remove(from ?? path);
    if (op === "remove") continue;
    const [parent, key] = locate(path);
    const added = op === "move" ? removed : value;
    if (!Array.isArray(parent)) set(parent, key, added);
    else if (Number(key) <= parent.length) parent.splice(Number(key), 0, added);
    else throw new Error(`${path} is past the end`);
  }
  return document;
}

/** A deep copy, with each leaf converted. */
function convert(value, leaf = (it) => it) {
  if (Array.isArray(value)) return value.map((item) => convert(item, leaf));
  if (typeof value !== "object" || value === null) return leaf(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, convert(item, leaf)]));
}

/** Text that shows every own key and every digit, whatever the order of keys. */
function exactly(value) {
  if (Array.isArray(value)) return `[${value.map(exactly).join()}]`;
  if (typeof value !== "object" || value === null)
    return typeof value === "bigint" ? `${value}` : JSON.stringify(value);
  const keys = Object.keys(value).toSorted();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${exactly(value[key])}`).join()}}`;
}

const key = fc.constantFrom("a", "name", "a/b", "~", "~0", "~1", "__proto__", "constructor", "", "-", "0", "é");
const small = fc.oneof(fc.constantFrom(null, true, "", "a", "b"), fc.integer({ min: 0, max: 3 }));
/** Odd, so that a double holds none of them, and far enough apart that no two round to the same one. */
const huge = fc.bigInt(0n, 1000n).map((step) => 2n ** 53n + 1n + 16n * step);

function tree(leaf) {
  return fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, tie("list"), tie("map")),
    list: fc.array(tie("value"), { maxLength: 5 }),
    map: fc.array(fc.tuple(key, tie("value")), { maxLength: 5 }).map(Object.fromEntries),
  }));
}

const edits = fc.array(fc.record({ at: fc.nat(), how: fc.nat(), index: fc.nat(), key, value: tree(small).value }), {
  minLength: 1,
  maxLength: 6,
});

const containersIn = (value) =>
  typeof value === "object" && value !== null ? [value, ...Object.values(value).flatMap(containersIn)] : [];

function mutate(object, steps) {
  for (const { at, how, index, key, value } of steps) {
    const containers = containersIn(object);
    const target = containers[at % containers.length];
    const position = index % ((Array.isArray(target) ? target.length : 0) + 1);
    const ways = Array.isArray(target)
      ? [
          () => target.splice(position, 0, convert(value)),
          () => target.splice(position, 1),
          () => target.splice(position, 1, convert(value)),
          () => target.reverse(),
          () => target.push(...target.splice(position, 1)),
        ]
      : [() => set(target, key, convert(value)), () => delete target[key]];
    ways[how % ways.length]();
  }
  return object;
}

test("a patch, applied to what the API server holds, gives the mutator's output with every digit kept", () => {
  const property = fc.property(tree(fc.oneof(small, huge)).map, edits, (stored, steps) => {
    const received = convert(stored, (leaf) => (typeof leaf === "bigint" ? Number(leaf) : leaf));
    const before = exactly(received);
    const draft = new Draft(received);
    mutate(draft.object, steps);
    expect(exactly(applyPatch(convert(stored), draft.patch()))).toBe(exactly(mutate(convert(stored), steps)));
    expect(exactly(received)).toBe(before);
  });
  fc.assert(property, RUNS);
});

test("a patch gives any output at all, even one built from nothing", () => {
  const property = fc.property(tree(small).value, tree(small).value, (before, after) => {
    const draft = new Draft({ spec: before });
    draft.object.spec = after;
    expect(exactly(applyPatch({ spec: convert(before) }, draft.patch()))).toBe(exactly({ spec: after }));
  });
  fc.assert(property, RUNS);
});

function patchOf(object, edit) {
  const draft = new Draft(object);
  edit(draft.object);
  return draft.patch();
}

test("a patch names only what changed, and adds a parent that is missing", () => {
  const patch = patchOf({ metadata: {}, spec: { fromNextRelease: [1] } }, ({ metadata }) => {
    (metadata.labels ??= {})["a/b"] = "c";
  });
  expect(patch).toEqual([{ op: "add", path: "/metadata/labels", value: { "a/b": "c" } }]);
});

test("items that were rebuilt are matched by name", () => {
  const patch = patchOf({ list: [{ name: "app", id: 2 ** 60 }] }, (object) => {
    object.list = [{ name: "sidecar" }, ...object.list.map((item) => ({ ...item, seen: true }))];
  });
  expect(patch).toEqual([
    { op: "add", path: "/list/0", value: { name: "sidecar" } },
    { op: "add", path: "/list/1/seen", value: true },
  ]);
});

test("copying a rounded integer to another field fails, since it would be stored wrong", () => {
  expect(() => patchOf({ id: 2 ** 60 }, (object) => (object.copy = [object.id]))).toThrow("above 2^53");
});

test("one insertion in a long list is one operation", () => {
  const list = Array.from({ length: 20_000 }, (_, index) => ({ index }));
  expect(patchOf({ list }, (object) => object.list.unshift(1))).toEqual([{ op: "add", path: "/list/0", value: 1 }]);
});

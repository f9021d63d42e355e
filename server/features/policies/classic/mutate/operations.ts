// JSON Patch with Kyverno's leniencies: `add` makes the parents that are missing, and `remove` lets be what is not there.
import { fail, quoted } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { fieldsOf, isFields } from "../../../../support/json.ts";
import { childOf, Document, keysOf } from "../../json-patch.ts";

const INDEX = /^[-+]?\d+$/;

export function applyOperations(object: unknown, operations: unknown, meter: Meter): unknown {
  if (!Array.isArray(operations)) fail("patchesJson6902 is not a list");
  const document = new Document(object, meter);
  for (const operation of operations.map(fieldsOf)) {
    const { op, path } = operation;
    if (typeof path !== "string") fail("an operation has no path");
    meter.charge(path.length);
    if ((op === "add" || op === "replace") && !("value" in operation))
      fail(`the ${op} of ${quoted(path)} has no value`);
    if (op === "add") addParents(document, path);
    else if (op === "remove" && isAbsent(document, path)) continue;
    else if (op === "replace" && document.find(path) === undefined)
      fail(`cannot replace ${quoted(path)}, which does not exist`);
    if (!document.apply(operation)) fail(`the test of ${quoted(path)} failed`);
  }
  return document.root;
}

/** A list has no place such as `-` or `name`, so to remove one is a mistake. */
function isAbsent(document: Document, path: string): boolean {
  const keys = keysOf(path);
  const [last = "", parent] = [keys.at(-1), keys.slice(0, -1).reduce(existingChildOf, document.root)];
  if (Array.isArray(parent) && !INDEX.test(last)) fail(`cannot remove ${quoted(path)}: a list has no such place`);
  return keys.length > 0 && childOf(parent, last) === undefined;
}

const existingChildOf = (parent: unknown, key: string) =>
  key === "-" && Array.isArray(parent) ? undefined : childOf(parent, key);

/** A parent is a list if an index follows it. A list that is too short for its index is filled up with nulls. */
function addParents(document: Document, path: string): void {
  const steps = path.split("/");
  const nulls = (count: number) => (document.charge(Math.max(0, count)), Array.from({ length: count }, () => null));
  let parent = document.root;
  for (const [index, key] of keysOf(path).slice(0, -1).entries()) {
    const [above, here] = [steps.slice(0, index + 1).join("/"), steps.slice(0, index + 2).join("/")];
    document.charge(index);
    if ((childOf(parent, key) ?? null) === null && (isFields(parent) || Array.isArray(parent))) {
      if (Array.isArray(parent) && Number(key) > parent.length) {
        document.edit("replace", above, [...(parent as unknown[]), ...nulls(Number(key) - parent.length)]);
      }
      const next = steps[index + 2] ?? "";
      document.edit("add", here, next === "-" ? [] : INDEX.test(next) ? nulls(Number(next)) : {});
    }
    parent = document.find(here);
  }
}

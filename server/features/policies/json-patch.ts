// JSON Patch as the API server and Kyverno apply it. Unlike RFC 6902, `replace` may add a field, an index may count
// from the end, and a `test` that fails leaves the object as it was.
import { isDeepStrictEqual } from "node:util";
import type { RawObject } from "../../kube/object.ts";
import { fieldsOf, isFields, textOf } from "../../support/json.ts";

/** The API server's limit. */
const MOST_OPERATIONS = 10_000;

/** Each operation copies the lists and maps on its path. This many of their items take a fraction of a second. */
const MOST_COPIED = 2_000_000;

type Edit = "add" | "replace" | "remove";

/** The result shares with `object` all that the patch leaves alone. It throws if the patch does not apply. */
export function applyJsonPatch(object: RawObject, patch: unknown): RawObject {
  if (!Array.isArray(patch)) throw new Error("it must give a list of JSONPatch");
  if (patch.length > MOST_OPERATIONS) throw new Error(`it gives more than ${MOST_OPERATIONS} operations`);
  const document = new Document(object);
  for (const { op, path, from, value = null } of patch.map(fieldsOf)) {
    if (op === "test") {
      if (!isDeepStrictEqual(document.find(path) ?? null, value)) return object;
    } else if (op === "add" || op === "replace" || op === "remove") document.edit(op, path, value);
    else if (op === "copy" || op === "move") {
      const found = document.find(from);
      if (found === undefined) throw new Error(`cannot ${op} from ${String(from)}, which does not exist`);
      if (op === "move") document.edit("remove", from);
      else document.charge(JSON.stringify(found).length);
      document.edit("add", path, found);
    } else throw new Error(`${JSON.stringify(op)} is no operation. Use add, remove, replace, move, copy or test`);
  }
  if (!isFields(document.root)) throw new Error("it leaves no object");
  return document.root;
}

class Document {
  root: unknown;
  #copied = 0;

  constructor(root: unknown) {
    this.root = root;
  }

  find(pointer: unknown): unknown {
    return keysOf(pointer).reduce(childOf, this.root);
  }

  edit(op: Edit, pointer: unknown, value?: unknown): void {
    const missing = () => new Error(`cannot ${op} ${String(pointer)}: the object has no such place`);
    const edited = (parent: unknown, [key, ...rest]: string[]): unknown => {
      if (key === undefined) return value;
      const here = rest.length > 0 ? "replace" : op;
      if (Array.isArray(parent)) {
        const index = indexOf(key, parent.length + (here === "add" ? 1 : 0));
        if (index === undefined || (key === "-" && here !== "add")) throw missing();
        this.charge(parent.length);
        const items = here === "remove" ? [] : [edited(parent[index], rest)];
        return parent.toSpliced(index, here === "add" ? 0 : 1, ...items);
      }
      if (!isFields(parent) || (here === "remove" && !Object.hasOwn(parent, key))) throw missing();
      this.charge(Object.keys(parent).length);
      const { [key]: _, ...others } = parent;
      return here === "remove" ? others : { ...parent, [key]: edited(childOf(parent, key), rest) };
    };
    this.root = edited(this.root, keysOf(pointer));
  }

  charge(items: number): void {
    if ((this.#copied += items) > MOST_COPIED) throw new Error("it is too large a patch for an object of this size");
  }
}

function keysOf(pointer: unknown): string[] {
  const [head, ...keys] = textOf(pointer)?.split("/") ?? [];
  if (head !== "") throw new Error(`the path ${JSON.stringify(pointer)} does not start with a slash`);
  return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function indexOf(key: string, length: number): number | undefined {
  const number = key === "-" ? -1 : /^-?\d+$/.test(key) ? Number(key) : Infinity;
  return number >= -length && number < length ? (number + length) % length : undefined;
}

function childOf(parent: unknown, key: string): unknown {
  if (Array.isArray(parent)) return parent[indexOf(key, parent.length) ?? parent.length];
  return isFields(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

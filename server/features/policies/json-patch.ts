// JSON Patch as the API server and Kyverno apply it. Unlike RFC 6902, `replace` may add a field, an index may count
// from the end, and a `test` that fails leaves the object as it was.
import { isDeepStrictEqual } from "node:util";
import { CelError, fail } from "../../cel/errors.ts";
import type { Meter } from "../../cel/values/value.ts";
import type { RawObject } from "../../kube/object.ts";
import { fieldOf, fieldsOf, isFields, textOf, type Fields } from "../../support/json.ts";

/** The API server's limit. */
const MOST_OPERATIONS = 10_000;

/** Each operation copies the lists and maps on its path. This many of their items take a fraction of a second. */
const MOST_COPIED = 2_000_000;

type Edit = "add" | "replace" | "remove";

/** The result shares with `object` all that the patch leaves alone. It throws if the patch does not apply. */
export function applyJsonPatch(object: RawObject, patch: unknown): RawObject {
  if (!Array.isArray(patch)) fail("it must give a list of JSONPatch");
  if (patch.length > MOST_OPERATIONS) fail(`it gives more than ${MOST_OPERATIONS} operations`);
  const document = new Document(object);
  for (const operation of patch.map(fieldsOf)) if (!document.apply(operation)) return object;
  return isFields(document.root) ? document.root : fail("it leaves no object");
}

export class Document {
  root: unknown;
  readonly #meter: Meter | undefined;
  #copied = 0;

  constructor(root: unknown, meter?: Meter) {
    this.root = root;
    this.#meter = meter;
  }

  /** False for a `test` that fails. */
  apply({ op, path, from, value = null }: Fields): boolean {
    if (op === "test") return isDeepStrictEqual(this.find(path) ?? null, value);
    if (op === "add" || op === "replace" || op === "remove") this.edit(op, path, value);
    else if (op === "copy" || op === "move") {
      const found = this.find(from);
      if (found === undefined) fail(`cannot ${op} from ${String(from)}, which does not exist`);
      if (op === "move") this.edit("remove", from);
      else this.charge(JSON.stringify(found).length);
      this.edit("add", path, found);
    } else fail(`${JSON.stringify(op)} is no operation. Use add, remove, replace, move, copy or test`);
    return true;
  }

  find(pointer: unknown): unknown {
    return keysOf(pointer).reduce(childOf, this.root);
  }

  edit(op: Edit, pointer: unknown, value?: unknown): void {
    const missing = () => new CelError(`cannot ${op} ${String(pointer)}: the object has no such place`);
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
    this.#meter?.charge(items);
    if ((this.#copied += items) > MOST_COPIED) fail("it is too large a patch for an object of this size");
  }
}

export function keysOf(pointer: unknown): string[] {
  const [head, ...keys] = textOf(pointer)?.split("/") ?? [];
  if (head !== "") fail(`the path ${JSON.stringify(pointer)} does not start with a slash`);
  return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function indexOf(key: string, length: number): number | undefined {
  const number = key === "-" ? -1 : /^-?\d+$/.test(key) ? Number(key) : Infinity;
  return number >= -length && number < length ? (number + length) % length : undefined;
}

export function childOf(parent: unknown, key: string): unknown {
  if (Array.isArray(parent)) return parent[indexOf(key, parent.length) ?? parent.length];
  return fieldOf(fieldsOf(parent), key);
}

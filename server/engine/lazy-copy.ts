import { inspect } from "node:util";
import { isFields, type Fields } from "../support/json.ts";

/** Objects and lists. A Pod with 500 containers has a tenth as many, and each takes some 500 bytes to copy. */
const MOST_COPIED = 50_000;

/** The object is too large for a mutator to change in bounded time and memory. */
export class TooLarge extends RangeError {}

const isNested = (value: unknown): value is object => typeof value === "object" && value !== null;

/** A deep copy whose fields are copied when they are first read, so that a huge one costs nothing unless it is used. */
export class LazyCopy<T> {
  readonly value: T;
  readonly #origins = new Map<unknown, unknown>();
  /** Set during `peek`, to the parts of the original that it has given out. */
  #lent?: Set<unknown>;

  constructor(original: T) {
    this.value = this.#copy(original) as T;
  }

  /** The part of the original that a part of the copy was made from. Anything else is its own origin. */
  originOf(part: unknown): unknown {
    return this.#origins.get(part) ?? part;
  }

  /** While `read` runs, a field that nobody has read gives the original's value, which `read` must not change. */
  peek<Result>(read: () => Result): Result {
    this.#lent = new Set();
    try {
      return read();
    } finally {
      this.#lent = undefined;
    }
  }

  /** The copy as plain JSON, sharing with the original all that was never read. */
  snapshot(): T {
    const plain = (part: unknown): unknown => {
      if (typeof part === "string" || this.#lent?.has(part)) return part;
      if (!this.#origins.has(part)) return JSON.parse(JSON.stringify(part) ?? "null");
      if (Array.isArray(part)) return Array.from(part, plain);
      const fields: Fields = {};
      for (const key of Object.keys(part as Fields)) {
        const value = (part as Fields)[key];
        if (value !== undefined) define(fields, key, plain(value));
      }
      return fields;
    };
    return this.peek(() => plain(this.value) as T);
  }

  #copy(original: unknown): unknown {
    if (!isNested(original)) return original;
    const items = Array.isArray(original) && isNested(original[0]) ? original.length : 0;
    if (this.#origins.size + items >= MOST_COPIED) {
      throw new TooLarge(`This rule would have to read more than ${MOST_COPIED} parts of the object.`);
    }
    const copy = isFields(original) ? this.#copyFields(original) : (original as unknown[]).map((it) => this.#copy(it));
    this.#origins.set(copy, original);
    return copy;
  }

  #copyFields(original: Fields): Fields {
    const copy: Fields = Object.defineProperty({}, inspect.custom, SHOWN_AS_DATA);
    for (const key of Object.keys(original)) {
      const value = original[key];
      if (!isNested(value)) define(copy, key, value);
      else Object.defineProperty(copy, key, this.#copiedOnRead(value));
    }
    return copy;
  }

  #copiedOnRead(original: object): PropertyDescriptor {
    let own: { value: unknown } | undefined;
    return {
      enumerable: true,
      configurable: true,
      get: () => {
        if (own || !this.#lent) return (own ??= { value: this.#copy(original) }).value;
        this.#lent.add(original);
        return original;
      },
      set: (value: unknown) => void (own = { value }),
    };
  }
}

/** `console.log` would print "[Getter/Setter]" for each field. */
const SHOWN_AS_DATA = {
  value(this: Fields): Fields {
    return { ...this };
  },
};

/** Assigning to `__proto__` would set the prototype. */
function define(fields: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}

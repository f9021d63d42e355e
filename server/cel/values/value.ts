// CEL's values are JSON's wherever they can be, so that an object is read as it is, with no copy.
import { fieldOf } from "../../support/json.ts";
import { fail } from "../errors.ts";

/** A number is an int if it is whole, and otherwise a double. `numbers.ts` has the rest. */
export type Value = null | boolean | string | number | bigint | Uint8Array | readonly Value[] | Fields | Opaque;

/** A map with strings for keys. Only its own properties count, and not those that are `undefined`. */
export interface Fields {
  readonly [key: string]: Value | undefined;
}

/** What an evaluation's work is counted on. */
export interface Meter {
  charge(cost: number): void;
}

/** A value that JSON has no form for. Extend it to give a library a type of its own. */
export abstract class Opaque {
  /** As signatures and `type()` name it. */
  abstract readonly type: string;

  /** Asked only about a value of the same type. */
  equals(other: this, _meter: Meter): boolean {
    return this === other;
  }

  /** Answers `value.name`, with `undefined` if there is no such field. */
  field?(name: string): Value | undefined;

  /** What stands for it in JSON. */
  plain(): Value {
    return fail(`a value of type ${this.type} has no form in JSON`);
  }
}

export class TypeValue extends Opaque {
  readonly type = "type";
  readonly name: string;

  constructor(name: string) {
    super();
    this.name = name;
  }

  override equals(other: this): boolean {
    return this.name === other.name;
  }
}

export class Optional extends Opaque {
  static readonly NONE = new Optional(undefined);
  readonly type = "optional_type";
  readonly value: Value | undefined;

  constructor(value: Value | undefined) {
    super();
    this.value = value;
  }

  override plain(): Value {
    return this.value === undefined ? fail("the optional has no value") : this.value;
  }
}

/** What a typed literal, such as `Object{...}`, makes. */
export class Struct extends Opaque {
  readonly type: string;
  readonly fields: Fields;

  constructor(type: string, fields: Fields) {
    super();
    this.type = type;
    this.fields = fields;
  }

  override field(name: string): Value | undefined {
    return fieldOf(this.fields, name);
  }

  override plain(): Value {
    return this.fields;
  }
}

export const isList = (value: Value): value is readonly Value[] => Array.isArray(value);

export const isFields = (value: Value): value is Fields =>
  typeof value === "object" &&
  value !== null &&
  !(Array.isArray(value) || value instanceof Opaque || value instanceof Uint8Array);

/** JSON's largest int64 is rounded up to 2 ** 63 when it is parsed. */
export const isInt = (value: Value): value is number | bigint =>
  typeof value === "number" ? Number.isInteger(value) && Math.abs(value) <= 2 ** 63 : typeof value === "bigint";

export function typeOf(value: Value): string {
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "bool";
  if (typeof value !== "object") return isInt(value) ? "int" : "double";
  if (value === null) return "null_type";
  if (isList(value)) return "list";
  if (value instanceof Opaque) return value.type;
  return value instanceof Uint8Array ? "bytes" : "map";
}

export const mismatch = (wanted: string, value: Value, at?: number): never =>
  fail(`expected ${wanted}, but found ${typeOf(value)}`, at);

// Types as they are known before evaluation. What is not known is `dyn`, which fits everything.
import { fail } from "../errors.ts";

export interface Type {
  name: string;
  /** A list's or an optional's item, or a map's key and value. */
  params: readonly Type[];
  /** All that it has, if they are known. */
  fields?: ReadonlyMap<string, Type>;
  /** Written `dyn!`: the API server knows no more of it either, and so refuses it in a literal beside another type. */
  isSurelyDyn?: boolean;
}

/** A type as it is written, such as `map<string, list<int>>`, or the fields of an object. */
export type Declared = string | { readonly [field: string]: Declared };

export const DYN: Type = { name: "dyn", params: [] };

export const SURELY_DYN: Type = { ...DYN, isSurelyDyn: true };

/** A chain of macros can double a type's size at each step, so what lies deeper than this is forgotten. */
const MAX_DEPTH = 5;

const cut = (type: Type, depth: number): Type =>
  depth === 0 ? DYN : { ...type, params: type.params.map((param) => cut(param, depth - 1)) };

export const typeNamed = (name: string, ...params: Type[]): Type => cut({ name, params }, MAX_DEPTH);
export const optionalOf = (type: Type) => typeNamed("optional_type", type);
export const paramOf = (type: Type, index = 0) => type.params[index] ?? (type.isSurelyDyn ? type : DYN);
export const BOOL = typeNamed("bool");

const SHORT_NAMES = new Map([
  ["timestamp", "google.protobuf.Timestamp"],
  ["duration", "google.protobuf.Duration"],
  ["optional", "optional_type"],
  ["null", "null_type"],
]);

export function declaredType(declared: Declared): Type {
  if (typeof declared === "string") return parseTypes(declared)[0] ?? DYN;
  const fields = new Map(Object.entries(declared).map(([name, field]) => [name, declaredType(field)]));
  return { ...DYN, fields };
}

/** Types with commas between them. */
export function parseTypes(text: string): Type[] {
  const words = text.match(/[\w.!]+|[<>]/g) ?? [];
  const read = (): Type[] => {
    const types = [];
    for (let word = words.shift(); word && word !== ">"; word = words.shift()) {
      const params = words[0] === "<" && words.shift() ? read() : [];
      types.push(word === "dyn!" ? SURELY_DYN : { name: SHORT_NAMES.get(word) ?? word, params });
    }
    return types;
  };
  return read();
}

export const printType = ({ name, params }: Type): string =>
  params.length > 0 ? `${name}<${params.map(printType).join(", ")}>` : name;

/** A single capital, as in `list<T>`. */
export const isTypeParameter = ({ name }: Type) => /^[A-Z]$/.test(name);

const NEVER_NULL = new Set(["bool", "int", "uint", "double", "string", "bytes", "list", "map", "type"]);

/** The type that holds values of both, if they may stand in one place. */
export function unify(a: Type, b: Type): Type | undefined {
  if (a.name === "dyn" || b.name === "dyn") return a.isSurelyDyn || b.isSurelyDyn ? SURELY_DYN : DYN;
  if (a.name !== b.name) {
    const other = a.name === "null_type" ? b : b.name === "null_type" ? a : undefined;
    return other && !NEVER_NULL.has(other.name) ? other : undefined;
  }
  const params = a.params.map((param, index) => unify(param, paramOf(b, index)));
  return params.every((param) => param !== undefined) ? { name: a.name, params } : undefined;
}

/** Whether the two may be items of one literal, where they must be of just the same type. */
export function areAlike(a: Type, b: Type): boolean {
  if ([a, b].some(({ name, isSurelyDyn }) => name === "dyn" && !isSurelyDyn)) return true;
  return a.name === b.name && a.params.every((param, index) => areAlike(param, paramOf(b, index)));
}

export const expectType = (wanted: Type, found: Type, { at }: { at: number }): Type =>
  unify(wanted, found) ?? fail(`expected ${printType(wanted)}, but found ${printType(found)}`, at);

/** What a call returns, if its arguments fit the parameters. */
export function resultOf(params: readonly Type[], result: Type, args: readonly Type[]): Type | undefined {
  const bound = new Map<string, Type>();
  const fits = (param: Type, arg: Type): boolean => {
    if (isTypeParameter(param)) {
      const type = unify(bound.get(param.name) ?? arg, arg);
      return type !== undefined && Boolean(bound.set(param.name, type));
    }
    if (arg.isSurelyDyn) return true;
    if (!unify({ name: param.name, params: [] }, arg)) return false;
    return param.params.every((inner, index) => fits(inner, paramOf(arg, index)));
  };
  const filled = (type: Type): Type =>
    isTypeParameter(type)
      ? (bound.get(type.name) ?? DYN)
      : cut({ ...type, params: type.params.map(filled) }, MAX_DEPTH);
  return args.every((arg, index) => fits(params[index] ?? DYN, arg)) ? filled(result) : undefined;
}

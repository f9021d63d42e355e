import { type Library, type Overload, overloadsOf } from "../library.ts";
import { dottedName, type Node, type NodeOf } from "../syntax/tree.ts";
import { type Declared, declaredType, type Type } from "./types.ts";

export interface ResolvedCall {
  name: string;
  /** With the receiver first, if there is one. */
  args: Node[];
  /** Those of this form and number of arguments. */
  overloads: Overload[];
}

/** What the names in an expression stand for. */
export class Declarations {
  readonly libraries: readonly Library[];
  readonly variables: ReadonlyMap<string, Type>;
  readonly functions: ReadonlyMap<string, readonly Overload[]>;
  readonly types: ReadonlySet<string>;

  constructor(libraries: readonly Library[], variables: Readonly<Record<string, Declared>>, known?: Declarations) {
    this.libraries = libraries;
    this.variables = declaredType(variables).fields ?? new Map();
    const isSame = known?.libraries.length === libraries.length;
    this.functions = isSame ? known.functions : functionsOf(libraries);
    this.types = isSame ? known.types : new Set(libraries.flatMap(({ types = [] }) => types));
  }

  /** The variable or type that the whole node names. Such a name may have dots. */
  globalName(node: Node, locals: { has(name: string): boolean }): string | undefined {
    const name = dottedName(node);
    if (name === undefined || !(this.variables.has(name) || this.types.has(name))) return undefined;
    return locals.has(name.replace(/\..*/, "")) ? undefined : name;
  }

  /** `a.b(c)` calls the function `a.b` if there is one, and otherwise `b` on `a`. */
  resolve({ name, target, args }: NodeOf<"call">): ResolvedCall {
    const qualified = target && `${dottedName(target)}.${name}`;
    if (qualified && this.functions.has(qualified)) return this.#call(qualified, args, false);
    return this.#call(name, target ? [target, ...args] : args, target !== undefined);
  }

  struct(name: string): { library: string; type: Type } | undefined {
    for (const { name: library, structs = {} } of this.libraries) {
      const found = Object.entries(structs).find(
        ([key]) => key === name || (key.endsWith(".*") && name.startsWith(key.slice(0, -1))),
      );
      if (found) return { library, type: { ...declaredType(found[1]), name } };
    }
    return undefined;
  }

  #call(name: string, args: Node[], hasReceiver: boolean): ResolvedCall {
    const takesThem = ({ params, isVariadic }: Overload) =>
      isVariadic ? args.length >= params.length : args.length === params.length;
    const overloads = this.functions.get(name)?.filter((one) => one.hasReceiver === hasReceiver && takesThem(one));
    return { name, args, overloads: overloads ?? [] };
  }
}

/** Of two overloads with one signature, the later library's counts. */
function functionsOf(libraries: readonly Library[]): Map<string, Overload[]> {
  const functions = new Map<string, Overload[]>();
  for (const overload of libraries.flatMap(overloadsOf)) {
    const others = functions.get(overload.name)?.filter(({ signature }) => signature !== overload.signature) ?? [];
    functions.set(overload.name, [...others, overload]);
  }
  return functions;
}

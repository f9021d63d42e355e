import { type Declared, parseTypes, type Type } from "./check/types.ts";
import type { Evaluation } from "./run/evaluation.ts";
import type { Node } from "./syntax/tree.ts";
import type { Meter, Value } from "./values/value.ts";

/**
 * Its arguments have the types that its signature names, the receiver first. A `double` comes and goes as a bare
 * number. Reading the strings, bytes and lists in the signature is charged for; charge any further work to `this`.
 */
export type Implementation<Context = never> = (this: Evaluation<Context>, ...args: never[]) => Value;

export interface Library<Context = never> {
  name: string;
  /**
   * By signature: `url(string) -> kubernetes.URL`, `sets.contains(list<T>, list<T>) -> bool`, or with a receiver
   * `<string>.split(string) -> list<string>`. A last parameter of `...` takes any number more.
   */
  functions?: Readonly<Record<string, Implementation<Context>>>;
  /** The types that an expression may name, as in `type(x) == net.IP`. */
  types?: readonly string[];
  /** The types that have literals, with their fields or `dyn`. `Object.*` stands for every name below `Object`. */
  structs?: Readonly<Record<string, Declared>>;
  macros?: readonly string[];
  /** Of each call of its functions, if they are slower than most. One stands for about 100 nanoseconds. */
  callCost?: number;
  /** By function: throws a `CelError` for a call that the literals among its arguments doom. */
  literalChecks?: Readonly<Record<string, (args: readonly Node[], meter: Meter) => unknown>>;
}

export interface Overload {
  signature: string;
  library: string;
  name: string;
  hasReceiver: boolean;
  isVariadic: boolean;
  params: readonly Type[];
  result: Type;
  cost: number;
  run: Implementation;
}

const SIGNATURE = /^(?:<(.+)>\.)?([^(]+)\((.*?)(\.\.\.)?\) -> (.+)$/;

export function overloadsOf({ name: library, functions = {}, callCost: cost = 0 }: Library): Overload[] {
  return Object.entries(functions).map(([signature, run]) => {
    const [, receiver = "", name, written, rest, returned = ""] = SIGNATURE.exec(signature) ?? [];
    const [result] = parseTypes(returned);
    if (!name || !result) throw new Error(`"${signature}" is no signature. Write it as <string>.name(int) -> bool`);
    const params = parseTypes(`${receiver}, ${written}`);
    return {
      signature,
      library,
      name,
      hasReceiver: receiver !== "",
      isVariadic: Boolean(rest),
      params,
      result,
      cost,
      run,
    };
  });
}

/** The same functions for each of several types. */
export function forEachType(
  types: readonly string[],
  functionsOf: (type: string) => Record<string, Implementation>,
): Record<string, Implementation> {
  return Object.fromEntries(types.flatMap((type) => Object.entries(functionsOf(type))));
}

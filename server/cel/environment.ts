import { Checker, type Uses } from "./check/checker.ts";
import { Declarations } from "./check/declarations.ts";
import { type Declared, declaredType, DYN, expectType, printType } from "./check/types.ts";
import { CelError } from "./errors.ts";
import type { Library } from "./library.ts";
import { Compiler } from "./run/compiler.ts";
import { Evaluation } from "./run/evaluation.ts";
import type { Step } from "./run/step.ts";
import { parse } from "./syntax/parser.ts";
import type { Node } from "./syntax/tree.ts";
import type { Value } from "./values/value.ts";

export interface EnvironmentOptions {
  libraries?: readonly Library[];
  /** With the type of each: `dyn`, `dyn!` as for `object`, another type as signatures write it, or its fields. */
  variables?: Readonly<Record<string, Declared>>;
  /** Kubernetes refuses `[1, "a"]`, which CEL itself allows. */
  allowsMixedLiterals?: boolean;
}

export interface CompileOptions {
  /** Refuses an expression whose type is known to be another. One of type `dyn` can still return anything. */
  returns?: string;
  /** Without the check, a wrong name or type fails only if it is evaluated, and `uses` is empty. */
  isChecked?: boolean;
}

export interface Program {
  readonly source: string;
  readonly tree: Node;
  /** As far as it is known, in the form that declares a variable. */
  readonly type: string;
  readonly uses: Readonly<Uses>;
  /** Variables are JSON or other `Value`s, and may be getters. Throws a `CelError`, or `Pending`. */
  evaluate(variables?: Readonly<Record<string, unknown>>, evaluation?: Evaluation): Value;
}

/** The variables and libraries that expressions may use. */
export class Environment {
  readonly #options: Required<EnvironmentOptions>;
  readonly #declarations: Declarations;

  constructor(options: EnvironmentOptions, base?: Environment) {
    const inherited = base && base.#options;
    const libraries = [...(inherited?.libraries ?? []), ...(options.libraries ?? [])];
    const variables = { ...inherited?.variables, ...options.variables };
    const allowsMixedLiterals = options.allowsMixedLiterals ?? inherited?.allowsMixedLiterals ?? false;
    this.#options = { libraries, variables, allowsMixedLiterals };
    this.#declarations = new Declarations(libraries, variables, base && base.#declarations);
  }

  /** This one and more. Adding only variables is cheap. */
  extend(options: EnvironmentOptions): Environment {
    return new Environment(options, this);
  }

  /** Throws a `CelError`, whose message starts with the line and column. */
  compile(source: string, { returns = "dyn", isChecked = true }: CompileOptions = {}): Program {
    try {
      const tree = parse(source);
      const checker = new Checker(this.#declarations, this.#options.allowsMixedLiterals);
      const type = isChecked ? checker.typeOf(tree, new Map()) : DYN;
      expectType(declaredType(returns), type, tree);
      const compiler = new Compiler(this.#declarations, checker.fitting);
      const step = compiler.step(tree, new Map());
      const evaluate = evaluatorOf(source, step, compiler.cost);
      return { source, tree, type: printType(type), uses: checker.uses, evaluate };
    } catch (error) {
      throw placedIn(source, error);
    }
  }
}

function evaluatorOf(source: string, step: Step, cost: number): Program["evaluate"] {
  return (variables = {}, evaluation = new Evaluation()) => {
    try {
      return evaluation.limited(cost, step, { variables, slots: [], evaluation: evaluation as Evaluation<never> });
    } catch (error) {
      throw placedIn(source, error);
    }
  };
}

function placedIn(source: string, error: unknown): unknown {
  // A variable's JSON can be nested more deeply than the stack allows.
  const failure = error instanceof RangeError ? new CelError(`a value is too large: ${error.message}`) : error;
  return failure instanceof CelError ? failure.placeIn(source) : failure;
}

// JMESPath as Kyverno runs it. Compile once, and search for each write:
//
//   compileQuery("spec.containers[].image").search(pod, meter);
import type { Meter } from "../../../../cel/values/value.ts";
import { Scope } from "../scope.ts";
import { type FunctionTable, tableOf } from "./calls.ts";
import { Compiler, type Dialect } from "./compiler.ts";
import { UnknownKeyError } from "./errors.ts";
import { arithmetic } from "./functions/arithmetic.ts";
import { formats } from "./functions/formats.ts";
import { standard } from "./functions/standard.ts";
import { strings } from "./functions/strings.ts";
import { time } from "./functions/time.ts";
import { versions } from "./functions/versions.ts";
import type { Run } from "./step.ts";
import { type Node, parse } from "./syntax.ts";

export type { Node } from "./syntax.ts";

/** Its methods throw a `CelError`. A result shares parts with the data and with the query, so never change one. */
export interface Query {
  ast: Node;
  /** The variables that it names. */
  roots: ReadonlySet<string>;
  search(data: unknown, meter: Meter, extras?: { inserts?: readonly string[]; bindings?: Scope }): unknown;
  evaluate(scope: Scope): unknown;
}

let table: FunctionTable | undefined;

export const KYVERNO: Dialect = {
  functions: () => (table ??= tableOf(standard, strings, arithmetic, time, versions, formats)),
  isCommunity: false,
};

const NO_INSERTS: readonly string[] = [];

/** Throws a `CelError` that says what is wrong with the text. */
export function compileQuery(text: string, dialect = KYVERNO): Query {
  const ast = parse(text, { keepsBackslashes: !dialect.isCommunity });
  const compiler = new Compiler(dialect);
  const step = compiler.charged(ast, true);
  const roots = [...compiler.roots];
  const search: Query["search"] = (data = null, meter, extras) => {
    // As in Kyverno, each variable is loaded first, so no operator can take a failed lookup for null.
    if (data instanceof Scope) for (const name of roots) data.get(name);
    const inserts = extras?.inserts ?? NO_INSERTS;
    const run: Run = { meter, inserts, unknownKey: "", bindings: extras?.bindings };
    const found = step(data, run);
    if (found === undefined && !dialect.isCommunity) throw new UnknownKeyError(run.unknownKey);
    return found ?? null;
  };
  return { ast, roots: compiler.roots, search, evaluate: (scope) => search(scope, scope.meter) };
}

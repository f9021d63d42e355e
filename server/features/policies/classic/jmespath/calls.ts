import { fail, quoted } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { didYouMean } from "../../../../support/text.ts";
import type { Run, Step } from "./step.ts";
import { CHARACTER_COST, typeOf } from "./values.ts";

/** By signature, such as `join(string, string[])`. A type may be `a|b`, and the last may end in `?` or `...`. */
export type Functions = Record<string, (this: Meter, ...args: never[]) => unknown>;

/** What an argument such as `&name` arrives as. */
export type Expression = (value: unknown) => unknown;

export type FunctionTable = Map<string, { types: string[]; run: Functions[string] }>;

/** A function replaces an earlier one of its name. */
export function tableOf(...libraries: Functions[]): FunctionTable {
  const entries = libraries.flatMap(Object.entries).map(([signature, run]) => {
    const [name = "", ...types] = signature.split(/[(), ]+/).filter(Boolean);
    return [name, { types, run }] as const;
  });
  return new Map(entries);
}

const CALL_COST = 3;

export interface Argument {
  step: Step;
  isExpression: boolean;
}

export function compileCall(name: string, args: Argument[], functions: FunctionTable): Step {
  const { types, run: implementation } =
    functions.get(name) ?? fail(`there is no function ${quoted(name)}. ${didYouMean(name, [...functions.keys()])}`);
  const least = types.filter((type) => !type.endsWith("?")).length;
  const most = types.at(-1)?.endsWith("...") ? Infinity : types.length;
  // Go checks nothing of a call to a function that has no parameters.
  if (types.length === 0) return (_, { meter }) => implementation.call(meter);
  if (args.length < least || args.length > most)
    fail(`${name}(${types.join(", ")}) cannot take ${args.length} arguments`);
  const steps = args.map((arg, index) => {
    const type = (types[index] ?? types.at(-1) ?? "").replace(/[?.]+$/, "");
    return checked(arg, type, `argument ${index + 1} of ${name}()`);
  });
  return (value, run) => implementation.apply(run.meter, steps.map((step) => step(value, run)) as never[]) ?? null;
}

function checked({ step, isExpression }: Argument, type: string, what: string): Step {
  if (isExpression !== (type === "expression")) fail(`${what} must ${isExpression ? "not " : ""}start with &`);
  if (isExpression) return (_, run: Run) => (item: unknown) => step(item, run) ?? null;
  const tests = type.split("|").map(testOf);
  return (value, run) => {
    const arg = step(value, run) ?? null;
    run.meter.charge(
      CALL_COST + (typeof arg === "string" ? arg.length * CHARACTER_COST : Array.isArray(arg) ? arg.length : 0),
    );
    return tests.some((test) => test(arg))
      ? arg
      : fail(`${what} must be ${type.replaceAll("|", " or ")}, but is ${typeOf(arg)}`);
  };
}

function testOf(type: string): (value: unknown) => boolean {
  if (type === "any") return () => true;
  if (!type.endsWith("[]")) return (value) => typeOf(value) === type;
  const isItem = testOf(type.slice(0, -2));
  return (value) => Array.isArray(value) && value.every(isItem);
}

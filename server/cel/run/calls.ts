// Chooses an overload by the values that a call has.
import { memoizedWeakly } from "../../support/collections.ts";
import { noOverload } from "../check/calls.ts";
import type { ResolvedCall } from "../check/declarations.ts";
import { isTypeParameter, type Type } from "../check/types.ts";
import { fail, placed } from "../errors.ts";
import type { Overload } from "../library.ts";
import { CHARACTER_COST, equals } from "../values/compare.ts";
import { double, numberOf } from "../values/numbers.ts";
import { isList, Optional, typeOf, type Value } from "../values/value.ts";
import type { Evaluation } from "./evaluation.ts";
import { asBool, type Step } from "./step.ts";

export function callStep({ name, overloads }: ResolvedCall, args: Step[], at: number): Step {
  const shortCut = args[0] && shortCutOf(name, args[0], args[1], at);
  if (shortCut && overloads.length > 0) return shortCut;
  const candidates = overloads.map(prepared);
  return (frame) => {
    const values = args.map((arg) => arg(frame));
    try {
      for (const candidate of candidates)
        if (accepts(candidate, values)) return invoke(candidate, values, frame.evaluation);
      return fail(noOverload(name, values.map(typeOf)));
    } catch (error) {
      throw placed(error, at);
    }
  };
}

/** The commonest operators need no overload, and an optional's alternative is evaluated only if it is needed. */
function shortCutOf(name: string, left: Step, right: Step | undefined, at: number): Step | undefined {
  if (!right) return name === "!_" ? (frame) => !asBool(left(frame), at) : undefined;
  if (name === "_==_") return (frame) => equals(left(frame), right(frame), frame.evaluation);
  if (name === "_!=_") return (frame) => !equals(left(frame), right(frame), frame.evaluation);
  if (name !== "or" && name !== "orValue") return undefined;
  return (frame) => {
    const optional = left(frame);
    // Kubernetes takes a value that is no optional for one that is present.
    if (!(optional instanceof Optional)) return optional;
    return optional.value === undefined ? right(frame) : name === "or" ? optional : optional.value;
  };
}

/** An overload, with what its types mean for a call. */
interface Candidate extends Pick<Overload, "cost" | "run"> {
  params: Parameter[];
  result: Parameter;
}

/** Or a result. */
interface Parameter {
  /** Undefined if any will do. */
  type: string | undefined;
  /** Of a list's items. */
  item: Parameter | undefined;
  /** For each item, byte or character. */
  cost: number;
}

const prepared = memoizedWeakly(({ name, params, result, cost, run }: Overload): Candidate => {
  const ignoresItems = IGNORE_ITEMS.includes(name);
  return { cost, run, params: params.map((param) => parameterOf(param, ignoresItems)), result: parameterOf(result) };
});

function parameterOf(type: Type, ignoresItems = false): Parameter {
  const {
    name,
    params: [item],
  } = type;
  return {
    type: name === "dyn" || isTypeParameter(type) ? undefined : name,
    item: name === "list" && item ? parameterOf(item) : undefined,
    cost: name === "list" && ignoresItems ? 0 : itemCostOf(type),
  };
}

function accepts({ params }: Candidate, values: Value[]): boolean {
  for (let index = 0; index < params.length; index++) {
    if (!fits(params[index] as Parameter, values[index] as Value)) return false;
  }
  return true;
}

/** As in Kubernetes, a list is taken to be of the type of its first item. */
function fits({ type, item }: Parameter, value: Value): boolean {
  if (item) return isList(value) && (value.length === 0 || fits(item, value[0] as Value));
  return type === undefined || typeOf(value) === type;
}

function invoke({ params, result, cost, run }: Candidate, values: Value[], evaluation: Evaluation<never>): Value {
  for (let index = 0; index < params.length; index++) {
    const param = params[index] as Parameter;
    cost += costOf(values[index] as Value, param);
    if (param.type === "double") values[index] = Number(numberOf(values[index] as Value));
  }
  evaluation.charge(cost);
  const value = run.apply(evaluation, values as never[]);
  evaluation.charge(costOf(value, result));
  return result.type === "double" && typeof value === "number" ? double(value) : value;
}

/** These take no longer on a long list. */
const IGNORE_ITEMS = ["size", "first", "last"];

/** Half, since a function's result is charged for as well as its arguments. */
const itemCostOf = ({ name }: Type) => (["string", "bytes", "list"].includes(name) ? CHARACTER_COST / 2 : 0);
const costOf = (value: Value, { cost }: Parameter) => cost && cost * (value as string).length;

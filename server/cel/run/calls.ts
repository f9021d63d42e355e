// Chooses an overload by the values that a call has.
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
      for (const { accepts, invoke } of candidates) if (accepts(values)) return invoke(values, frame.evaluation);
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

interface Candidate {
  accepts: (values: Value[]) => boolean;
  invoke: (values: Value[], evaluation: Evaluation<never>) => Value;
}

const candidates = new WeakMap<Overload, Candidate>();

function prepared(overload: Overload): Candidate {
  const candidate = candidates.get(overload) ?? candidateOf(overload);
  candidates.set(overload, candidate);
  return candidate;
}

function candidateOf({ name, params, result, cost: callCost, run }: Overload): Candidate {
  const tests = params.map(testOf);
  const doubles = params.flatMap((param, index) => (param.name === "double" ? index : []));
  const costs = params.map((param) => (param.name === "list" && IGNORE_ITEMS.includes(name) ? 0 : itemCostOf(param)));
  const resultCost = itemCostOf(result);
  return {
    accepts: (values) => tests.every((test, index) => test(values[index] as Value)),
    invoke(values, evaluation) {
      let cost = callCost;
      for (let index = 0; index < costs.length; index++) cost += costOf(values[index] as Value, costs[index]);
      evaluation.charge(cost);
      for (const index of doubles) values[index] = Number(numberOf(values[index] as Value));
      const value = run.apply(evaluation, values as never[]);
      evaluation.charge(costOf(value, resultCost));
      return result.name === "double" && typeof value === "number" ? double(value) : value;
    },
  };
}

/** These take no longer on a long list. */
const IGNORE_ITEMS = ["size", "first", "last"];

/** Half, since a function's result is charged for as well as its arguments. */
const itemCostOf = ({ name }: Type) => (["string", "bytes", "list"].includes(name) ? CHARACTER_COST / 2 : 0);
const costOf = (value: Value, each = 0) => each && each * (value as string).length;

/** As in Kubernetes, a list is taken to be of the type of its first item. */
function testOf(type: Type): (value: Value) => boolean {
  if (type.name === "dyn" || isTypeParameter(type)) return () => true;
  const isItem = type.name === "list" && type.params[0] && testOf(type.params[0]);
  if (isItem) return (value) => isList(value) && (value.length === 0 || isItem(value[0] as Value));
  return (value) => typeOf(value) === type.name;
}

import { CelError, CostError } from "../errors.ts";
import { mismatch, type Value } from "../values/value.ts";
import type { Evaluation } from "./evaluation.ts";

export interface Frame {
  readonly variables: Readonly<Record<string, unknown>>;
  /** The macros' variables, each in the slot that the compiler gave it. */
  readonly slots: Value[];
  readonly evaluation: Evaluation<never>;
}

/** A node, compiled. */
export type Step<T = Value> = (frame: Frame) => T;

export const asBool = (value: Value, at: number) => (typeof value === "boolean" ? value : mismatch("bool", value, at));

/** Throwing takes about as long as this much other work. */
const ERROR_COST = 20;

/** The error, if a later term that decides the result may outweigh it. Any other is thrown on. */
export function absorbed(error: unknown, { evaluation }: Frame): CelError {
  if (!(error instanceof CelError) || error instanceof CostError) throw error;
  evaluation.charge(ERROR_COST);
  return error;
}

/** `||` or `&&`. A term that decides the result outweighs another's error, on whichever side it is. */
export const logicStep =
  (decisive: boolean, terms: { step: Step; at: number }[]): Step =>
  (frame) => {
    let failure: CelError | undefined;
    for (const { step, at } of terms) {
      try {
        if (asBool(step(frame), at) === decisive) return decisive;
      } catch (error) {
        const absorbedError = absorbed(error, frame);
        failure ??= absorbedError;
      }
    }
    if (failure) throw failure;
    return !decisive;
  };

import { isRecoverable } from "./jmespath/errors.ts";

/** Undefined if `compute` fails in a way that a default may stand in for. */
export function attempt<T>(compute: () => T): T | undefined {
  try {
    return compute();
  } catch (error) {
    if (isRecoverable(error)) return undefined;
    throw error;
  }
}

/** `then`, which waits only for a promise. */
export const after = <T, U>(value: T | Promise<T>, next: (value: T) => U | Promise<U>): U | Promise<U> =>
  value instanceof Promise ? value.then(next) : next(value);

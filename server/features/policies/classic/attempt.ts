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

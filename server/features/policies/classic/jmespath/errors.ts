import { CelError, CostError, quoted } from "../../../../cel/errors.ts";

/** A query was a plain path, and one of its keys is missing. Some fields of a rule take that for null. */
export class UnknownKeyError extends CelError {
  constructor(key: string) {
    super(`Unknown key ${quoted(key)} in path`);
  }
}

/** Whether a default may stand in for what failed. It may not for running out of budget, or for an awaited answer. */
export const isRecoverable = (error: unknown): error is CelError =>
  error instanceof CelError && !(error instanceof CostError);

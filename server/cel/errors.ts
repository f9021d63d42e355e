/** A mistake in an expression, or the failure of its evaluation. A function throws one to fail as CEL's own do. */
export class CelError extends Error {
  /** The offset in the expression of the part at fault. */
  at: number | undefined;
  /** The same as `LINE:COLUMN`, once the error has left the expression. */
  place: string | undefined;
  /** The message without its place. */
  readonly reason: string;

  constructor(message: string, at?: number) {
    // `||` and `exists` absorb errors in their ordinary course, and a stack costs more than the rest of an evaluation.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
    this.at = at;
    this.reason = message;
  }

  /** Starts the message with the place. An error from a lazy variable keeps the one in its own expression. */
  placeIn(source: string): this {
    if (this.place) return this;
    const lines = source.slice(0, (this.at ??= 0)).split("\n");
    this.place = `${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
    this.message = `${this.place}: ${this.message}`;
    return this;
  }
}

/** The evaluation ran past its cost limit. No operator absorbs this. */
export class CostError extends CelError {}

/** A function lacks an answer that takes I/O. No operator absorbs this: await `answered`, and evaluate again. */
export class Pending extends Error {
  readonly answered: Promise<unknown>;

  constructor(answered: Promise<unknown>) {
    super("the expression waits for an answer, so evaluate it inside settle()");
    this.answered = answered;
  }
}

export function fail(message: string, at?: number): never {
  throw new CelError(message, at);
}

/** Gives an error this offset, unless it has one. */
export function placed(error: unknown, at: number): unknown {
  if (error instanceof CelError) error.at ??= at;
  return error;
}

/** A user's text, for a message: on one line, and short. */
export const quoted = (text: string) => JSON.stringify(text.length > 100 ? `${text.slice(0, 97)}...` : text);

import type { Eventually } from "../../support/eventually.ts";
import { CelError, CostError, Pending } from "../errors.ts";
import { toJson } from "../values/json.ts";
import type { Meter, Value } from "../values/value.ts";

/** The API server's limits, for one expression and for all of a policy's. Our costs are near its own, or lower. */
export const COST_LIMIT = 1_000_000;
export const COST_BUDGET = 10_000_000;

export type SharedValues = Map<string, { value: Value; cost: number }>;

/** A value's cost bounds its size, and those that are shared are all held at once. */
const MOST_SHARED_COST = 1000;

export interface EvaluationOptions<Context> {
  /** For the caller's own functions, which read it as `this.context`. */
  context?: Context;
  costLimit?: number;
  costBudget?: number;
}

/** What the expressions of one decision share: a budget, and the answers that took I/O. Functions have it as `this`. */
export class Evaluation<Context = unknown> implements Meter {
  readonly context: Context;
  readonly #costLimit: number;
  readonly #costBudget: number;
  #answers: Map<string, () => unknown> | undefined;
  #cost = 0;
  #ceiling: number;

  constructor({ context, costLimit = COST_LIMIT, costBudget = COST_BUDGET }: EvaluationOptions<Context> = {}) {
    this.context = context as Context;
    this.#costLimit = costLimit;
    this.#costBudget = this.#ceiling = costBudget;
  }

  get cost(): number {
    return Math.ceil(this.#cost);
  }

  /** Charge before the work, where its size is known. */
  charge(cost: number): void {
    if (cost > 0) this.#cost += cost;
    if (this.#cost <= this.#ceiling) return;
    throw new CostError(
      this.#cost > this.#costBudget
        ? `the expressions together ran past their cost budget of ${this.#costBudget}`
        : `the expression ran past its cost limit of ${this.#costLimit}`,
    );
  }

  /** Runs one expression, which costs that much to start. A lazy variable that it reads has a limit of its own, and does not use up the reader's. */
  limited<Input, T>(cost: number, run: (input: Input) => T, input: Input): T {
    const left = this.#ceiling - this.#cost;
    this.#ceiling = Math.min(this.#cost + this.#costLimit, this.#costBudget);
    try {
      this.charge(cost);
      return run(input);
    } finally {
      this.#ceiling = Math.min(this.#cost + left, this.#costBudget);
    }
  }

  /** Takes a value that another evaluation has computed, and is charged what that one was. */
  shared(known: SharedValues, key: string, compute: () => Value): Value {
    const before = this.#cost;
    const found = known.get(key);
    // Past the budget it is computed again, so that the error names its place.
    if (found && before + found.cost <= this.#costBudget) return this.limited(found.cost, ({ value }) => value, found);
    const value = compute();
    const cost = this.#cost - before;
    if (cost <= MOST_SHARED_COST) known.set(key, { value, cost });
    return value;
  }

  /** The answer to a question, which is asked once. While it is awaited this throws `Pending`; a rejection is a `CelError`. */
  ask<T>(question: string, find: () => T | Promise<T>): T {
    const answers = (this.#answers ??= new Map());
    if (!answers.has(question)) {
      const found = find();
      if (found instanceof Promise) {
        const answered = found.then(
          (answer) => answers.set(question, () => answer),
          (error: unknown) =>
            answers.set(question, () => raise(new CelError(error instanceof Error ? error.message : String(error)))),
        );
        answers.set(question, () => raise(new Pending(answered)));
      } else answers.set(question, () => found);
    }
    return answers.get(question)() as T;
  }

  /** Runs `decide` again after each answer that it waits for. Every run is charged to the budget. */
  settle<T>(decide: () => T): Eventually<T> {
    try {
      return decide();
    } catch (error) {
      if (!(error instanceof Pending)) throw error;
      return error.answered.then(() => this.settle(decide));
    }
  }

  toJson(value: Value): unknown {
    return this.limited(0, (whole) => toJson(whole, this), value);
  }
}

function raise(error: Error): never {
  throw error;
}

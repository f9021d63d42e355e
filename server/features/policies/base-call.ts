// What a call of a policy is in both languages: a budget, a world whose failures are guarded, and a judgement at the end.
import { CelError, type Evaluation } from "../../cel/cel.ts";
import { StateUnavailable } from "../../rules/state.ts";
import { messageOf } from "../../support/errors.ts";
import type { Eventually } from "../../support/eventually.ts";
import type { Judgement } from "./policy.ts";
import type { World } from "./world.ts";

export abstract class BaseCall {
  abstract readonly world: World;
  abstract readonly meter: Evaluation;
  /** A failure of the world that another replica might not have. */
  protected unavailable: StateUnavailable | undefined;

  /** Runs `decide` again after each answer that it waits for. It gives a promise only if there is one. */
  settle<T>(decide: () => Eventually<T>): Eventually<T> {
    return this.meter.settle(decide) as Eventually<T>;
  }

  /** Gives the result of `decide`, or the error that it ends in. Only `StateUnavailable` is thrown. */
  judge(decide: () => Eventually<Judgement>): Eventually<Judgement> {
    try {
      const judgement = this.settle(decide);
      return judgement instanceof Promise
        ? judgement.then(this.#end.bind(this), this.#endIn.bind(this))
        : this.#end(judgement);
    } catch (error) {
      return this.#endIn(error);
    }
  }

  /** Turns the world's failures into those of an expression. */
  protected guarded<T>(find: (world: World) => Eventually<T>): Eventually<T> {
    const fail = (error: unknown): never => {
      if (error instanceof StateUnavailable) this.unavailable = error;
      // An error keeps its class, so that no default stands in for a budget that has run out.
      throw error instanceof CelError ? error : new CelError(messageOf(error));
    };
    try {
      const found = find(this.world);
      return found instanceof Promise ? found.catch(fail) : found;
    } catch (error) {
      return fail(error);
    }
  }

  #end(judgement: Judgement): Judgement {
    this.world.spent?.(this.meter.cost);
    return judgement;
  }

  #endIn(error: unknown): Judgement {
    const judgement = this.#end({ result: "error", reason: messageOf(error) });
    if (error instanceof StateUnavailable) throw error;
    return judgement;
  }
}

import { isDeepStrictEqual } from "node:util";
import { kinds } from "../kube/kinds.ts";
import { StateForbidden } from "../rules/state.ts";
import type { Outcome, Review } from "./active-rule.ts";
import { defaultResourcesIn } from "./pod-defaults.ts";
import { failureOf } from "./run.ts";

/** The LimitRanges of a write's namespace. They matter to few verdicts, so a failure to read them fails no other. */
export class LimitRanges {
  defaults = defaultResourcesIn([]);
  /** Set while neither the cache nor a live read has shown them. */
  unread?: Outcome["failure"];
  readonly #review: Review;
  #hasChanged?: Promise<boolean>;

  constructor(review: Review) {
    this.#review = review;
    try {
      this.defaults = defaultResourcesIn(review.state.list(kinds.LimitRange, review.request.namespace));
    } catch (error) {
      // No replica has the right, so a template is judged by what it states.
      if (error instanceof StateForbidden) this.#hasChanged = Promise.resolve(false);
      else this.unread = failureOf(error);
    }
  }

  /** Reads them live, once, and says whether the cache was wrong. One `kubectl apply` may hold both objects. */
  haveChanged(): Promise<boolean> {
    return (this.#hasChanged ??= this.#readLive());
  }

  async #readLive(): Promise<boolean> {
    const { state, request, deadline, confirmMisses } = this.#review;
    if (!confirmMisses && !this.unread) return false;
    const cached = this.defaults;
    // The cache's answer stands if this is slow, so leave time to give it.
    const patience = deadline.share(0.25);
    try {
      this.defaults = defaultResourcesIn(await patience.race(state.live(kinds.LimitRange, request.namespace)));
      this.unread = undefined;
    } catch {
      return false;
    } finally {
      patience.release();
    }
    return !isDeepStrictEqual(this.defaults, cached);
  }
}

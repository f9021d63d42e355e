import type { Config, Mode } from "../config/schema.ts";
import { isWildcard, writtenBy } from "../entries/wildcard.ts";
import type { AdmissionRequest, Operation, User } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import type { RuleContext, Settings } from "../rules/rule.ts";
import type { State } from "../rules/state.ts";
import { aborted } from "../support/time.ts";
import type { Review, RuleDescription } from "./active-rule.ts";
import { DeclaredState } from "./declared-state.ts";

/** A class because V8 is slow to build object literals that have getters, and every call builds one for each rule. */
export class Context implements RuleContext<RawObject, unknown> {
  readonly options: unknown;
  readonly config: Config;
  readonly mode: Mode;
  readonly operation: Operation;
  readonly kind: string;
  readonly name: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly oldObject: RawObject | undefined;
  readonly user: User;
  readonly dryRun: boolean;
  readonly fieldManager: string | undefined;
  readonly state: State;
  readonly warn: (message: string) => void;
  readonly #review: Review;

  constructor(
    rule: RuleDescription,
    { options, config, mode = "enforce" }: Settings<unknown> & { mode?: Mode },
    review: Review,
    oldObject: RawObject | undefined,
    warn: (message: string) => void,
  ) {
    const { request } = review;
    const { resource, subresource } = isWildcard(rule) ? writtenBy(request) : rule;
    this.options = options;
    this.config = config;
    this.mode = mode;
    this.operation = request.operation;
    this.kind = resource.kind;
    this.name = request.name ?? "";
    this.subresource = subresource ?? "";
    // The API server gives a Namespace its own name here.
    this.namespace = (resource.namespaced && request.namespace) || "";
    this.oldObject = oldObject;
    this.user = request.userInfo ?? {};
    this.dryRun = request.dryRun === true;
    this.fieldManager = request.options?.fieldManager;
    this.state = new DeclaredState(rule, review.state);
    this.warn = warn;
    this.#review = review;
  }

  get request(): AdmissionRequest {
    return this.#review.request;
  }

  get signal(): AbortSignal {
    return this.#review.deadline.signal;
  }

  get fetch(): typeof fetch {
    const send = this.#review.fetch ?? fetch;
    return async (input, init) => {
      const own = init?.signal ?? (input instanceof Request ? input.signal : undefined);
      // AbortSignal.any would be shorter, but on Node 20 it loses timeouts to the garbage collector.
      const either = new AbortController();
      for (const signal of [own, this.signal]) if (signal) void aborted(signal).then(() => either.abort(signal.reason));
      return send(input, { ...init, signal: either.signal });
    };
  }
}

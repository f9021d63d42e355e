// One call of a rule's own function, on the thread that loaded it.
import type { Config } from "../config/schema.ts";
import type { RawObject } from "../kube/object.ts";
import { LEFT_OUT, type FetchStandIn, type Mutator, type Rule, type Settings, type Validator } from "../rules/rule.ts";
import { StateUnavailable } from "../rules/state.ts";
import { messageOf } from "../support/errors.ts";
import type { Fields } from "../support/json.ts";
import type { ActiveRule, Call, Outcome, RuleDescription } from "./active-rule.ts";
import { Context } from "./context.ts";
import { keepFixedFields } from "./fixed-fields.ts";
import { TooLarge } from "./lazy-copy.ts";
import { Draft } from "./patch.ts";
import { takeViolations, warnInto } from "./violations.ts";

/** What a description leaves out, since it need not be plain data. */
export interface RunSettings {
  config: Config;
  /** One for each variant. */
  options: readonly unknown[];
  probe: { options: unknown; fetch?: FetchStandIn; skipIf(config: Config): string | undefined };
}

let evaluator: Promise<typeof import("./match-conditions.ts")> | undefined;

const noStandIn: FetchStandIn = () => {
  throw new Error("it calls context.fetch, so its probe needs a fetch of its own that stands in for the service");
};

export function runnerFor(rule: Rule, description: RuleDescription, given: RunSettings): ActiveRule["run"] {
  const runner = new Runner(rule, description, given);
  return runner.run.bind(runner);
}

/** A class, since 300 policies have 3,000 of them, and each would hold its own closures. */
class Runner {
  readonly #rule: Rule;
  readonly #description: RuleDescription;
  readonly #given: RunSettings;
  readonly #variants: readonly Settings<unknown>[];
  readonly #hasConditions: boolean;

  constructor(rule: Rule, description: RuleDescription, given: RunSettings) {
    const { config } = given;
    this.#rule = rule;
    this.#description = description;
    this.#given = given;
    this.#variants = given.options.map((options, at) => ({ options, config, mode: description.variants[at]?.mode }));
    this.#hasConditions = description.conditions !== "advisory" && description.matchConditions.length > 0;
  }

  run(call: Call): Outcome | Promise<Outcome> {
    const skipIf = this.#skipIfToCheck(call);
    return skipIf !== undefined || this.#checksConditions(call) ? this.#runWithCel(call, skipIf) : this.#perform(call);
  }

  #skipIfToCheck({ review, variant, probeConfig }: Call): string | undefined {
    if (!review.checkSkipIf) return undefined;
    return probeConfig ? this.#given.probe.skipIf(probeConfig) : this.#description.variants[variant]?.skipIf;
  }

  #checksConditions({ review }: Call): boolean {
    return this.#hasConditions && (Boolean(review.checkConditions) || this.#description.conditions === "replica");
  }

  /** Does the API server's part too. The evaluator is loaded only here, which a replica seldom reaches. */
  async #runWithCel(call: Call, skipIf: string | undefined): Promise<Outcome> {
    const { checkSkipIf, meets } = await (evaluator ??= import("./match-conditions.ts"));
    const { request, checkConditions } = call.review;
    const { matchConditions } = this.#description;
    try {
      if (this.#checksConditions(call) && !meets(matchConditions, request, checkConditions === "where-possible"))
        return { ms: 0, isLeftOut: true };
      const outcome = await this.#perform(call);
      const hasActed = Boolean(outcome.violations?.length || outcome.change);
      if (skipIf !== undefined) checkSkipIf(skipIf, this.#description, call, hasActed);
      return outcome;
    } catch (error) {
      return { ms: 0, failure: failureOf(error) };
    }
  }

  /** Most calls wait for nothing, and those make no promise. */
  #perform(call: Call): Outcome | Promise<Outcome> {
    const rule = this.#rule;
    const startedAt = performance.now();
    const outcome: Outcome = { ms: 0, violations: undefined };
    try {
      const waiting = "validate" in rule ? this.#validate(rule, call, outcome) : this.#mutate(rule, call, outcome);
      if (waiting) return awaited(call.review.deadline.race(waiting), outcome, startedAt);
    } catch (error) {
      recordError(outcome, error);
    }
    outcome.ms = performance.now() - startedAt;
    return outcome;
  }

  #validate(validator: Validator<RawObject, unknown>, call: Call, outcome: Outcome): Promise<unknown> | void {
    const found = validator.validate(this.#own(call.object), this.#contextFor(call, outcome));
    return found instanceof Promise ? found.then(take.bind(undefined, call, outcome)) : take(call, outcome, found);
  }

  #mutate(mutator: Mutator<RawObject, unknown>, call: Call, outcome: Outcome): Promise<unknown> | void {
    const { object, oldObject, probeConfig } = call;
    const draft = new Draft(object);
    const finish = () => {
      if (oldObject && !probeConfig) keepFixedFields(this.#description, draft.object, object, oldObject);
      const patch = draft.patch();
      if (patch.length > 0) outcome.change = { patch, object: draft.result() };
    };
    const editing = mutator.mutate(draft.object, this.#contextFor(call, outcome));
    return editing instanceof Promise ? editing.then(finish) : finish();
  }

  #contextFor({ review, variant, probeConfig, oldObject, watchUser }: Call, outcome: Outcome): Context {
    const { probe } = this.#given;
    const context = new Context(
      this.#description,
      probeConfig ? { options: probe.options, config: probeConfig } : (this.#variants[variant] as Settings<unknown>),
      probeConfig ? { ...review, fetch: probe.fetch ?? noStandIn } : review,
      oldObject && this.#own(oldObject),
      warnInto(outcome),
    );
    if (watchUser)
      for (const key of ["user", "request"] as const) onRead(context, key, () => (outcome.readUser = true));
    return context;
  }

  /** Rules share a call's objects, and nothing stops a module from sorting or editing them. */
  #own(object: RawObject): RawObject {
    return this.#description.getsCopies ? copyOf(object) : object;
  }
}

function take(call: Call, outcome: Outcome, violations: unknown): void {
  if (violations === LEFT_OUT) outcome.isLeftOut = true;
  else outcome.violations = takeViolations(violations, call);
}

/** A copy, since a rule that missed its deadline may yet write to the outcome. */
async function awaited(work: unknown, outcome: Outcome, startedAt: number): Promise<Outcome> {
  try {
    await work;
  } catch (error) {
    recordError(outcome, error);
  }
  return { ...outcome, ms: performance.now() - startedAt };
}

/** An object that is too large to change is its writer's fault, and so a refusal. */
function recordError(outcome: Outcome, error: unknown): void {
  if (!(error instanceof TooLarge)) outcome.failure = failureOf(error);
  else outcome.violations = [{ code: "too-large", field: "spec", message: error.message, remedy: "Make it smaller." }];
}

function onRead<T extends object>(object: T, key: keyof T, listener: () => void): void {
  const value = object[key];
  Object.defineProperty(object, key, { get: () => (listener(), value) });
}

/** Several times as fast as structuredClone. It shares managedFields, which is half of an object and decides nothing. */
function copyOf<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  // Assigning that key would set the copy's prototype.
  if (Object.hasOwn(value, "__proto__")) return structuredClone(value);
  const copy: Fields = {};
  for (const key in value) copy[key] = key === "managedFields" ? value[key] : copyOf(value[key]);
  return copy as T;
}

/** The error stays reachable, but is not sent between threads: the worker reads the rule's file and line from it. */
export function failureOf(error: unknown): NonNullable<Outcome["failure"]> {
  const failure = { reason: messageOf(error), ...(error instanceof StateUnavailable && { handOff: true as const }) };
  return Object.defineProperty(failure, "cause", { value: error });
}

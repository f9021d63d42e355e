// One policy's evaluation of one request: its variables, its budget, and its questions to the world.
import {
  authorizerVariables,
  CelError,
  Evaluation,
  LazyFields,
  Pending,
  typeOf,
  type Value,
} from "../../../cel/cel.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { after, catching, someInTurn, type Eventually } from "../../../support/eventually.ts";
import type { Fields } from "../../../support/json.ts";
import { BaseCall } from "../base-call.ts";
import type { LanguageOptions } from "../policy.ts";
import type { World } from "../world.ts";
import type { Expression } from "./expressions.ts";
import { namespaceOf } from "./matching.ts";
import { sharedOn } from "./shared-variables.ts";

export interface Setting extends Pick<LanguageOptions, "served" | "namespace"> {
  variables: ReadonlyMap<string, Expression>;
}

/** An expression failed, or gave what cannot be used. */
export class PolicyError extends Error {}

const NOTHING_ALLOWED = { allowedImages: [], allowedValues: [] };

export class Call extends BaseCall {
  readonly setting: Setting;
  readonly world: World;
  readonly meter: Evaluation<Call>;
  /** The CEL variables. */
  readonly #values: Fields;
  readonly #request: AdmissionRequest | undefined;

  /** There is no request in JSON mode. */
  constructor(setting: Setting, world: World, request?: AdmissionRequest) {
    super();
    this.setting = setting;
    this.world = world;
    this.meter = new Evaluation<Call>({ context: this, costBudget: world.costBudget });
    this.#request = request;
    const { object = null, oldObject = null } = request ?? {};
    this.#values = { object, oldObject, params: null, exceptions: NOTHING_ALLOWED, variables: this.#newVariables() };
  }

  set(values: Fields): void {
    Object.assign(this.#values, values);
  }

  /** The policy's own `variables` are computed once, when they are first read, until this is called. */
  forgetVariables(): void {
    this.set({ variables: this.#newVariables() });
  }

  value(expression: Expression): Eventually<Value> {
    return this.#evaluate(expression, (value) => value);
  }

  json(expression: Expression): Eventually<unknown> {
    return this.#evaluate(expression, (value) => this.meter.toJson(value));
  }

  isTrue(expression: Expression): Eventually<boolean> {
    return this.#evaluate(expression, asBool);
  }

  /** One condition that is false outweighs another's error. */
  meets(conditions: readonly Expression[]): Eventually<boolean> {
    if (conditions.length === 0) return true;
    const errors: unknown[] = [];
    const isFalse = (condition: Expression) =>
      after(
        catching(
          () => this.isTrue(condition),
          (error) => void errors.push(error),
        ),
        (value) => value === false,
      );
    return after(someInTurn(conditions, isFalse), (hasFalse) => {
      if (!hasFalse && errors.length > 0) throw errors[0];
      return !hasFalse;
    });
  }

  /** For CEL's functions. The world is asked each question once. */
  ask<T>(question: unknown, find: (world: World) => T | Promise<T>): T {
    return this.meter.ask(JSON.stringify(question), () => this.guarded(find));
  }

  #newVariables(): LazyFields {
    return new LazyFields((name) => {
      const variable = this.setting.variables.get(name);
      if (!variable?.sharingKey || !this.#request) return variable && this.#run(variable);
      const known = sharedOn(this.#request)(this.#values["object"]);
      return this.meter.shared(known, variable.sharingKey, () => this.#run(variable));
    });
  }

  #evaluate<T>(expression: Expression, convert: (value: Value, expression: Expression) => T): Eventually<T> {
    try {
      return convert(this.#run(expression), expression);
    } catch (error) {
      if (error instanceof Pending) return error.answered.then(() => this.#evaluate(expression, convert));
      if (!(error instanceof CelError)) throw error;
      throw this.unavailable ?? new PolicyError(`${expression.field}: ${error.message}`);
    }
  }

  #run({ program }: Expression): Value {
    for (const name of program.uses.variables) if (!Object.hasOwn(this.#values, name)) this.#provide(name);
    return program.evaluate(this.#values, this.meter);
  }

  /** Few expressions read these variables, and making them costs more than most evaluations. */
  #provide(variable: string): void {
    const request = this.#request;
    const { kind, resource, subResource: subresource, name } = request ?? {};
    const namespace = request && namespaceOf(request);
    if (variable === "request") {
      const { requestKind, requestResource } = request ?? {};
      this.set({
        request: { ...request, requestKind: requestKind ?? kind, requestResource: requestResource ?? resource },
      });
    } else if (variable === "namespaceObject") {
      const get = () => (namespace && this.ask("namespace", (world) => world.namespace(namespace))) || null;
      Object.defineProperty(this.#values, variable, { get });
    } else if (variable.startsWith("authorizer")) {
      const about = { group: resource?.group, resource: resource?.resource, subresource, namespace, name };
      this.set(authorizerVariables(about, (question) => this.guarded((world) => world.authorize(question))));
    }
  }
}

function asBool(value: Value, { field }: Expression): boolean {
  if (typeof value === "boolean") return value;
  throw new PolicyError(`${field}: expected bool, but found ${typeOf(value)}`);
}

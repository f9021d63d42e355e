import type { Config } from "../config/schema.ts";
import type { Deadline } from "./deadline.ts";
import { resourceName, type KubeObject, type RawObject, type Resource } from "./object.ts";
import type { AdmissionRequest, Operation, User } from "./review.ts";
import type { ActiveRule } from "./rule-set.ts";
import type { Rule, RuleContext } from "./rule.ts";
import type { State } from "./state.ts";

/** Everything that a decision depends on, besides the rules. */
export interface Case {
  request: AdmissionRequest;
  state: State;
  deadline: Deadline;
}

/** A class because V8 is slow to build object literals that have getters, and every call builds one for each rule. */
export class Context implements RuleContext<RawObject, unknown> {
  readonly options: unknown;
  readonly config: Config;
  readonly operation: Operation;
  readonly namespace: string;
  readonly oldObject: RawObject | undefined;
  readonly user: User;
  readonly dryRun: boolean;
  readonly state: State;
  readonly warn: (message: string) => void;
  readonly #deadline: Deadline;

  constructor({ rule, options, config }: ActiveRule, { request, state, deadline }: Case, warnings: string[]) {
    this.options = options;
    this.config = config;
    this.operation = request.operation;
    this.namespace = request.namespace ?? "";
    this.oldObject = request.oldObject ?? undefined;
    this.user = request.userInfo ?? {};
    this.dryRun = request.dryRun === true;
    this.state = declaredOnly(rule, state);
    this.warn = (message) => void warnings.push(message);
    this.#deadline = deadline;
  }

  get signal(): AbortSignal {
    return this.#deadline.signal;
  }
}

/** An undeclared kind is not cached, and would otherwise read as empty. */
function declaredOnly({ lookups = [] }: Rule, state: State): State {
  const declared = <T extends KubeObject>(kind: Resource<T>) => {
    if (lookups.some((lookup) => resourceName(lookup) === resourceName(kind))) return kind;
    throw new Error(`it reads ${resourceName(kind)} without listing that kind under lookups`);
  };
  return {
    claims: state.claims,
    domains: state.domains,
    get: (kind, name, namespace) => state.get(declared(kind), name, namespace),
    list: (kind, namespace) => state.list(declared(kind), namespace),
  };
}

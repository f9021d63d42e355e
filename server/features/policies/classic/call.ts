// One rule's evaluation of one request: its variables, its budget, and its questions to the world.
import { Evaluation } from "../../../cel/cel.ts";
import { subjectOf, type AdmissionRequest } from "../../../kube/admission-review.ts";
import type { RawObject } from "../../../kube/object.ts";
import { BaseCall } from "../base-call.ts";
import type { World } from "../world.ts";
import { builtInsOf } from "./built-ins.ts";
import { standardImagesOf, type Images } from "./images.ts";
import type { PodSecurityExclusion } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { autogenPathOf, podOf } from "./template.ts";

/** The same as in CEL, which limits a cluster-wide policy to a thousand lookups for a write. */
const LOOKUP_COST = 10_000;

export interface CallOptions {
  rule?: string;
  /** The request is for a workload, and the rule is written for its Pod. */
  isAutogen?: boolean;
  /** Whether `request` has the user's roles, which take a lookup. */
  readsRoles?: boolean;
  imagesOf?: (call: Call) => Images;
}

export class Call extends BaseCall {
  readonly request: AdmissionRequest;
  readonly world: World;
  readonly options: CallOptions;
  readonly meter: Evaluation;
  /** Where the workload has the Pod that `object` is. Undefined if `object` is what was written. */
  readonly template: readonly string[] | undefined;
  /** The exceptions that match, and that excuse only some Pod Security controls. */
  exceptions: readonly { name: string; podSecurity: readonly PodSecurityExclusion[] }[] | undefined;
  #object: RawObject | undefined;
  #scope: Scope | undefined;
  #images: Images | undefined;

  constructor(request: AdmissionRequest, world: World, options: CallOptions = {}, meter?: Evaluation) {
    super();
    this.request = request;
    this.world = world;
    this.options = options;
    this.meter = meter ?? new Evaluation({ costBudget: world.costBudget });
    this.template = options.isAutogen ? autogenPathOf(subjectOf(request)) : undefined;
  }

  get rule(): string {
    return this.options.rule ?? "";
  }

  /** For a deletion, the object that is going. */
  get object(): RawObject {
    const subject = subjectOf(this.request);
    return (this.#object ??= this.template ? podOf(subject, this.template) : subject);
  }

  /** The JSON Pointer to `object` in what was written, for messages. */
  get pointer(): string {
    return this.template ? `/${this.template.join("/")}` : "";
  }

  /** The built-in variables. */
  get scope(): Scope {
    return (this.#scope ??= builtInsOf(this));
  }

  get images(): Images {
    return (this.#images ??= (this.options.imagesOf ?? standardImagesOf)(this));
  }

  /** The same rule on another request, under the same budget. */
  on(request: AdmissionRequest, options = this.options): Call {
    return new Call(request, this.world, options, this.meter);
  }

  /** For work that keeps a budget of its own, as CEL does: it gets what is left of this one, and is charged to it. */
  get metered(): World {
    const { world, meter } = this;
    const { costBudget } = world;
    if (costBudget === undefined) return world;
    return {
      ...world,
      costBudget: costBudget - meter.cost,
      spent: (cost) => meter.charge(Math.min(cost, costBudget - meter.cost)),
    };
  }

  /** The world is asked each question once. While the answer is awaited this throws `Pending`. */
  ask<T>(question: unknown, find: (world: World) => T | Promise<T>, cost = LOOKUP_COST): T {
    const start = () => {
      this.meter.charge(cost);
      return this.guarded(find);
    };
    try {
      return this.meter.ask(JSON.stringify(question), start);
    } catch (error) {
      // Another replica might know, so no default may stand in for the answer.
      throw this.unavailable ?? error;
    }
  }
}

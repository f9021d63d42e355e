import { isDeepStrictEqual } from "node:util";
import { asCreate } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import type { RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import { podFrom } from "../rules/workloads.ts";
import { valueAt } from "../support/json.ts";
import type { ActiveRule, Outcome, Review } from "./active-rule.ts";
import { customTemplateOf, type CustomTemplate } from "./custom-template.ts";
import { emptyDecision, type Decision } from "./decision.ts";
import { rulesInScope } from "./in-scope.ts";
import { LimitRanges } from "./limit-ranges.ts";
import { runMutators, SHARE_OF_DEADLINE } from "./mutators.ts";
import { withPodDefaults, type DefaultResources } from "./pod-defaults.ts";
import { Scope } from "./scope.ts";

const TO_PODS = {
  kind: { group: "", version: "v1", kind: "Pod" },
  resource: { group: "", version: "v1", resource: "pods" },
  requestKind: undefined,
  requestResource: undefined,
};

/** The Pods that a workload will make, as the API server and the mutators will leave them. */
export class Templates {
  /** Set if this replica could not read what a mutator needs, so that a Pod may lack what another would give it. */
  unread?: Outcome["failure"];
  readonly limitRanges: LimitRanges;
  readonly #rule: ActiveRule;
  readonly #review: Review;
  readonly #decision: Decision;
  readonly #custom = new Map<RawObject, CustomTemplate>();
  readonly #pods = new Map<RawObject, { defaults: DefaultResources; pod: Promise<RawObject | undefined> }>();

  constructor(rule: ActiveRule, review: Review, decision: Decision) {
    this.limitRanges = new LimitRanges(review);
    this.#rule = rule;
    this.#review = review;
    this.#decision = decision;
  }

  /** What keeps a custom workload's template from being a Pod. A fault that the stored object has is excused. */
  faultOf(workload: RawObject): Violation | undefined {
    if (!this.#rule.isCustomWorkload) return undefined;
    const { malformed } = this.#customTemplateOf(workload);
    const { oldObject } = this.#review.request;
    const isOld = malformed && oldObject && isDeepStrictEqual(this.#customTemplateOf(oldObject).malformed, malformed);
    return isOld ? undefined : malformed;
  }

  #customTemplateOf(workload: RawObject): CustomTemplate {
    const known = this.#custom.get(workload) ?? customTemplateOf(workload, this.#rule.templatePath ?? []);
    this.#custom.set(workload, known);
    return known;
  }

  /** Each is worked out once for all the rules. */
  podOf(workload: RawObject): Promise<RawObject | undefined> {
    const { defaults } = this.limitRanges;
    const known = this.#pods.get(workload);
    const pod = known?.defaults === defaults ? known.pod : this.#mutated(workload, defaults);
    this.#pods.set(workload, { defaults, pod });
    return pod;
  }

  async #mutated(workload: RawObject, defaults: DefaultResources): Promise<RawObject | undefined> {
    const { templatePath = [], podMutators = [], isCustomWorkload } = this.#rule;
    const template = isCustomWorkload ? this.#customTemplateOf(workload).template : valueAt(workload, templatePath);
    const sent = podFrom(workload, template);
    const pod = sent && withPodDefaults(sent, defaults);
    if (!pod || podMutators.length === 0) return pod;

    const request = { ...asCreate(this.#review.request, pod), ...TO_PODS, name: "", dryRun: true };
    const deadline = this.#review.deadline.share(SHARE_OF_DEADLINE);
    const review = { ...this.#review, request, bytes: undefined, deadline, checkConditions: true };
    const trial = emptyDecision(pod);
    const scope = new Scope(review, kinds.Pod, new Scope(this.#review, this.#rule.resource));
    const inScope = await rulesInScope(podMutators, review, scope, trial);
    await runMutators(
      inScope.filter(({ mode }) => mode === "enforce"),
      review,
      trial,
    );
    deadline.release();
    const unread = trial.failures.find(({ handOff }) => handOff);
    if (unread) this.unread = { reason: `mutator "${unread.rule}": ${unread.reason}`, handOff: true };
    // The write is not the mutator's own, so its failure only explains what the validators then find.
    if (workload === this.#decision.object) {
      for (const failure of trial.failures) this.#decision.failures.push({ ...failure, mode: "warn" });
    }
    return trial.object;
  }
}

import { asCreate } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import type { RawObject } from "../kube/object.ts";
import { podFrom } from "../rules/workloads.ts";
import type { ActiveRule, Outcome, Review } from "./active-rule.ts";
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
  readonly #pods = new Map<RawObject, { defaults: DefaultResources; pod: Promise<RawObject | undefined> }>();

  constructor(rule: ActiveRule, review: Review, decision: Decision) {
    this.limitRanges = new LimitRanges(review);
    this.#rule = rule;
    this.#review = review;
    this.#decision = decision;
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
    const { templatePath = [], podMutators = [] } = this.#rule;
    const sent = podFrom(workload, templatePath);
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

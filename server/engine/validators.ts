import type { RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import type { Outcome, Review } from "./active-rule.ts";
import type { Decision } from "./decision.ts";
import { record, type RuleInScope } from "./in-scope.ts";
import { isRatcheted, ratchet } from "./ratchet.ts";
import { Templates } from "./templates.ts";

/** Runs them side by side, so that one that is slow holds up no other. It returns a promise only if one waits. */
export function runValidators(rules: readonly RuleInScope[], review: Review, decision: Decision): Promise<void> | void {
  const { object } = decision;
  const oldObject = review.request.oldObject ?? undefined;
  let templates: Templates | undefined;
  const outcomes = rules.map((inScope) =>
    inScope.rule.templatePath?.length
      ? validateTemplate(inScope, review, object, (templates ??= new Templates(inScope.rule, review, decision)))
      : validate(inScope, review, object, oldObject),
  );
  const finish = (all: Outcome[]) =>
    rules.forEach((rule, index) => record(rule, all[index] as Outcome, review, decision));
  if (!outcomes.some((outcome) => outcome instanceof Promise)) return finish(outcomes as Outcome[]);
  return Promise.all(outcomes as Promise<Outcome>[]).then(finish);
}

function validate(inScope: RuleInScope, review: Review, object: RawObject, oldObject: RawObject | undefined) {
  const outcome = inScope.rule.run({ review, object, oldObject, variant: inScope.settings });
  if (!oldObject) return outcome;
  const finish = (found: Outcome) =>
    found.violations?.length && isRatcheted(inScope.rule, review.request)
      ? ratchet(inScope, review, found, oldObject)
      : found;
  return outcome instanceof Promise ? outcome.then(finish) : finish(outcome);
}

const isAboutResources = ({ field }: Violation) => field.includes(".resources");

async function validateTemplate(inScope: RuleInScope, review: Review, workload: RawObject, templates: Templates) {
  const { oldObject } = review.request;
  const { limitRanges } = templates;
  async function validatePod(): Promise<Outcome> {
    const fault = templates.faultOf(workload);
    if (fault) return { ms: 0, violations: [fault] };
    const [pod, oldPod] = await Promise.all([templates.podOf(workload), oldObject && templates.podOf(oldObject)]);
    inScope.pod = pod;
    return pod ? validate(inScope, review, pod, oldPod ?? undefined) : { ms: 0, isLeftOut: true };
  }

  let outcome = await validatePod();
  if (inScope.mode === "enforce" && outcome.violations?.some(isAboutResources)) {
    if (await limitRanges.haveChanged()) outcome = await validatePod();
    if (limitRanges.unread) return { ms: outcome.ms, failure: limitRanges.unread };
  }
  if (outcome.violations?.length && templates.unread) return { ms: outcome.ms, failure: templates.unread };
  const prefix = inScope.rule.templatePath?.join(".");
  return { ...outcome, violations: outcome.violations?.map((one) => ({ ...one, field: `${prefix}.${one.field}` })) };
}

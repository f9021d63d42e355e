import { asCreate } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import type { Outcome, Review } from "./active-rule.ts";
import type { Decision } from "./decision.ts";
import { record, type RuleInScope } from "./in-scope.ts";
import { introduced, warnOfUser } from "./ratchet.ts";
import { failureOf } from "./run.ts";
import { Scope } from "./scope.ts";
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
  const { rule, settings } = inScope;
  const outcome = rule.run({ review, object, oldObject, variant: settings });
  if (!oldObject || review.request.operation !== "UPDATE" || rule.ratchet === false) return outcome;
  const finish = (found: Outcome) => (found.violations?.length ? ratchet(inScope, review, found, oldObject) : found);
  return outcome instanceof Promise ? outcome.then(finish) : finish(outcome);
}

/**
 * Judges the stored object as if it were created now, and keeps only the violations that the update adds. An update
 * that brings an object under the rule's conditions, or under another override, adds them all.
 */
async function ratchet({ rule, settings }: RuleInScope, review: Review, found: Outcome, stored: RawObject) {
  const { state, deadline, fetch } = review;
  const request = asCreate(review.request, review.request.oldObject ?? stored);
  const asStored: Review = { request, state, deadline, fetch, checkConditions: "where-possible" };
  try {
    if ((await new Scope(asStored, rule.resource).firstMatch(rule.variants)) !== settings) return found;
  } catch (error) {
    return { ...found, failure: failureOf(error) };
  }
  const before = await rule.run({
    review: asStored,
    object: stored,
    variant: settings,
    watchUser: rule.ratchet === undefined && rule.watchesUser,
  });
  if (before.readUser) warnOfUser(rule.name);
  const ms = found.ms + before.ms;
  if (before.failure) return before.failure.handOff ? { ...found, failure: before.failure } : found;

  const { violations: all = [], warnings = [] } = found;
  const violations = introduced(all, before.violations ?? []);
  const excused = rule.judgesItsPods && violations.length === 0 ? all : [];
  const isEnforced = rule.variants[settings]?.mode === "enforce";
  return {
    ...found,
    ms,
    violations,
    warnings: [...warnings, ...(isEnforced ? newPodsWarning(rule.name, excused) : [])],
  };
}

function newPodsWarning(rule: string, [first]: readonly Violation[]): string[] {
  if (!first) return [];
  const reason = `${first.field}: ${first.message} ${first.remedy} [${rule}/${first.code}]`;
  return [
    `This update is admitted, but the workload's new Pods will be refused unless an exception covers them: ${reason}`,
  ];
}

async function validateTemplate(inScope: RuleInScope, review: Review, workload: RawObject, templates: Templates) {
  const { oldObject } = review.request;
  const [pod, oldPod] = await Promise.all([templates.podOf(workload), oldObject && templates.podOf(oldObject)]);
  if (!pod) return { ms: 0 };
  const outcome: Outcome = await validate(inScope, review, pod, oldPod ?? undefined);
  if (outcome.violations?.length && templates.unread) return { ms: outcome.ms, failure: templates.unread };
  const prefix = inScope.rule.templatePath?.join(".");
  return { ...outcome, violations: outcome.violations?.map((one) => ({ ...one, field: `${prefix}.${one.field}` })) };
}

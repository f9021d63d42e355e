// An update is refused only for the violations that it adds, so that an old violator stays editable.
import { asCreate, subjectOf, type AdmissionRequest } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import type { ActiveRule, Outcome, Review } from "./active-rule.ts";
import type { RuleInScope } from "./in-scope.ts";
import { hasOneMode } from "./narrow-overrides.ts";
import { runsNewImage, startsRollout } from "./new-code.ts";
import { failureOf } from "./run.ts";
import { Scope } from "./scope.ts";

/** Whether the stored object's violations can excuse anything in this write. */
export function isRatcheted(rule: ActiveRule, request: AdmissionRequest): boolean {
  const { operation, oldObject } = request;
  if (operation !== "UPDATE" || !oldObject || rule.ratchet === false) return false;
  // What a rollout creates has no stored object to excuse it, so the rollout would stall.
  if (rule.templatePath?.length) {
    return !(rule.alsoJudges?.length && startsRollout(subjectOf(request), oldObject, rule.templatePath));
  }
  if (rule.ratchet) return true;
  if (rule.templatePath) return !runsNewImage(subjectOf(request), oldObject);
  return !(rule.watchesUser && rule.matchConditions.some(({ expression }) => READS_USER.test(expression)));
}

const READS_USER = /\b(userInfo|authorizer)\b/;

/**
 * Judges the stored object as if it were created now, and keeps only the violations that the update adds. An update
 * that brings an object under the rule's conditions, or under another override, adds them all.
 */
export async function ratchet(
  inScope: RuleInScope,
  review: Review,
  found: Outcome,
  stored: RawObject,
): Promise<Outcome> {
  const { rule, settings: variant, mode } = inScope;
  const { state, deadline, fetch } = review;
  const request = asCreate(review.request, review.request.oldObject ?? stored);
  const asStored: Review = { request, state, deadline, fetch, checkConditions: "where-possible" };
  try {
    if ((await new Scope(asStored, rule.resource).firstMatch(rule.variants)) !== variant) return found;
  } catch (error) {
    return { ...found, failure: failureOf(error) };
  }
  const watchUser = rule.ratchet === undefined && rule.watchesUser;
  const before = await rule.run({ review: asStored, object: stored, variant, watchUser });
  if (before.failure) return before.failure.handOff ? { ...found, failure: before.failure } : found;
  // That this user could not have written the stored object is no reason to let them change it.
  if (before.readUser) return found;

  const { violations: all = [], warnings = [] } = found;
  const violations = introduced(all, before.violations ?? []);
  const isSure = ({ code }: Violation) => hasOneMode(rule.variants[variant], code);
  const [excused] = rule.alsoJudges?.length && mode === "enforce" && violations.length === 0 ? all.filter(isSure) : [];
  return {
    ...found,
    ms: found.ms + before.ms,
    violations,
    warnings: excused ? [...warnings, refusalWarning(rule, excused)] : warnings,
  };
}

const ADMITTED = "This update is admitted, but";

/** Such a warning is untrue if another rule refuses the write. */
export const saysAdmitted = (warning: string) => warning.startsWith(ADMITTED);

function refusalWarning({ name, alsoJudges }: ActiveRule, { field, message, remedy, code }: Violation): string {
  const reason = `${field}: ${message} ${remedy} [${name}/${code}]`;
  const refused = alsoJudges?.includes("Pod") ? "new Pods" : "next rollout";
  return `${ADMITTED} the workload's ${refused} will be refused unless an exception covers it: ${reason}`;
}

/** The violations that an update brings in: more of one than the stored object had, or one in a new place. */
export function introduced(now: readonly Violation[], before: readonly Violation[]): Violation[] {
  const known = new Map<string, { count: number; scopes: Set<string> }>();
  for (const violation of before) {
    const old = known.get(identityOf(violation)) ?? { count: 0, scopes: new Set() };
    old.count++;
    for (const scope of violation.scopes ?? []) old.scopes.add(scope);
    known.set(identityOf(violation), old);
  }

  function isOld(violation: Violation): boolean {
    const old = known.get(identityOf(violation));
    if (!old) return false;
    // One that says where it takes effect does no more harm for being repeated there.
    return violation.scopes ? violation.scopes.every((scope) => old.scopes.has(scope)) : old.count-- > 0;
  }

  // Those that have not moved are excused first, so that a refusal points at the one that was added.
  const placeOf = (violation: Violation) => identityOf(violation) + violation.field;
  const places = new Set(before.map(placeOf));
  const hasMoved = (violation: Violation) => !places.has(placeOf(violation));
  return [...now.filter((one) => !hasMoved(one)), ...now.filter(hasMoved)].filter((violation) => !isOld(violation));
}

/** What a violation is, whatever its position in a list. */
function identityOf({ code, field, value }: Violation): string {
  return JSON.stringify([code, field.replace(/\[\d+\]/g, "[]"), value]);
}

import { isDeepStrictEqual } from "node:util";
import { kinds } from "../kube/kinds.ts";
import { isKind, type RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import { UsageError } from "../support/errors.ts";
import type { Outcome, Review, RuleDescription } from "./active-rule.ts";
import type { Decision } from "./decision.ts";
import { record, type RuleInScope } from "./in-scope.ts";
import type { PatchOperation } from "./patch.ts";

/** Each pass lets a mutator answer the others. A chain of more is far less likely than two that undo each other. */
const MOST_PASSES = 10;

const MIRROR_POD = "kubernetes.io/config.mirror";

/** What a mutator may use of the time that is left, so that one that hangs leaves some for those after it. */
export const SHARE_OF_DEADLINE = 0.9;

/** Those that run once, as given. Then the rest by name, but each after those that it names in `after`. */
export function inOrder<T extends RuleDescription>(mutators: readonly T[]): T[] {
  const byName = mutators.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const ordered = new Set(mutators.filter(({ once }) => once));
  function place(rule: T, waiting: string[]): void {
    if (waiting.includes(rule.name)) {
      throw new UsageError(
        `mutators wait for each other: ${[...waiting, rule.name].join(" after ")}. Remove one after.`,
      );
    }
    if (ordered.has(rule)) return;
    for (const other of byName) if (rule.after.includes(other.name)) place(other, [...waiting, rule.name]);
    ordered.add(rule);
  }
  for (const rule of byName) place(rule, []);
  return [...ordered];
}

/** Runs them in order, and again, until none has anything left to change. One that runs `once` is not repeated. */
export async function runMutators(all: readonly RuleInScope[], review: Review, decision: Decision): Promise<void> {
  const oldObject = review.request.oldObject ?? undefined;
  const rules = all.filter(({ rule }) => mayChange(rule, decision.object, oldObject));

  async function call({ rule, settings }: RuleInScope): Promise<Outcome> {
    const deadline = review.deadline.share(SHARE_OF_DEADLINE);
    const { object } = decision;
    const request = decision.patch.length > 0 ? ({ ...review.request, object } as Review["request"]) : review.request;
    const outcome = await rule.run({
      review: { ...review, request: rule.once ? request : review.request, deadline },
      object,
      oldObject,
      variant: settings,
    });
    deadline.release();
    return outcome;
  }

  const enforced = rules.filter(({ mode }) => mode === "enforce");
  const lastSeen = new Map<RuleInScope, RawObject>();
  const finished = new Set<RuleInScope>();
  let changers = enforced;
  for (let pass = 0; pass < MOST_PASSES && changers.length > 0; pass++) {
    changers = [];
    for (const inScope of enforced) {
      if (finished.has(inScope) || lastSeen.get(inScope) === decision.object) continue;
      const outcome = await call(inScope);
      record(inScope, outcome, review, decision);
      const { once, reinvoked } = inScope.rule;
      if (outcome.failure || (once && (reinvoked !== true || lastSeen.has(inScope)))) finished.add(inScope);
      if (outcome.change && !outcome.failure) {
        decision.object = outcome.change.object;
        decision.patch = decision.patch.concat(outcome.change.patch);
        changers.push(inScope);
      }
      lastSeen.set(inScope, decision.object);
    }
  }
  const names = changers.map(({ rule }) => rule.name).join(", ");
  const reason = `these mutators keep undoing or repeating each other's changes: ${names}`;
  for (const inScope of changers) record(inScope, { ms: 0, failure: { reason } }, review, decision);
  decision.warnings = [...new Set(decision.warnings)];

  // In the other modes the change is reported, as violations, and the object is left alone.
  for (const inScope of rules.filter(({ mode }) => mode !== "enforce")) {
    const { ms, failure, change } = await call(inScope);
    record(inScope, { ms, failure, violations: change?.patch.map(asViolation) }, review, decision);
  }
}

function mayChange({ templatePath }: RuleDescription, object: RawObject, stored: RawObject | undefined): boolean {
  // All that is left to do to such an object is to remove its finalizers, and nothing may get in the way of that.
  if (stored?.metadata?.deletionTimestamp) return false;
  // A node runs a static Pod from its own file, so a change to the mirror Pod would only hide what runs.
  if (isKind(object, kinds.Pod) && object.metadata?.annotations?.[MIRROR_POD] !== undefined) return false;
  return !(templatePath && stored && isDeepStrictEqual(object["spec"], stored["spec"]));
}

function asViolation({ op, path }: PatchOperation): Violation {
  return {
    code: "would-change",
    field: path,
    message: `Once it is enforced, this rule will ${op} this field.`,
    remedy: "Make the change in the manifest, or leave it to the rule.",
  };
}

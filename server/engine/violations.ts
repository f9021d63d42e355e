// What the engine keeps of a rule's findings. A write can hold a million offending items, and memory must not follow it.
import { isDeepStrictEqual } from "node:util";
import type { RawObject } from "../kube/object.ts";
import type { Violation } from "../rules/rule.ts";
import { truncate } from "../support/text.ts";
import type { Call } from "./active-rule.ts";

/** Ten for each of 500 containers. The engine stops reading a rule's result at the next one. */
export const MOST_VIOLATIONS = 5000;

/** The code of the violation that stands for all those that were not read. */
export const TOO_MANY = "too-many-violations";

const MOST_WARNINGS = 1000;
const LONGEST_WARNING = 2000;

/** Reads what `validate` returned. Plain JavaScript can return anything, and a mistake must not read as "no violations". */
export function takeViolations(found: unknown, call: Pick<Call, "object" | "oldObject">): Violation[] {
  if (typeof found !== "object" || found === null || !(Symbol.iterator in found)) throw notViolations();
  const taken: Violation[] = [];
  for (const item of found as Iterable<Violation>) {
    if (!isViolation(item)) throw notViolations();
    if (taken.length === MOST_VIOLATIONS) return [tooMany(item.field, call), ...taken];
    taken.push(item);
  }
  return taken;
}

const notViolations = () =>
  new TypeError("validate must return a list of violations, each with a code, field, message and remedy");

const isViolation = (item: Partial<Violation> | undefined) =>
  typeof item?.code === "string" &&
  typeof item.field === "string" &&
  typeof item.message === "string" &&
  typeof item.remedy === "string" &&
  Array.isArray(item.scopes ?? []);

/** Any change could hide a new violation among those that were not read. The scope keeps the ratchet from excusing it. */
function tooMany(field: string, { object, oldObject }: Pick<Call, "object" | "oldObject">): Violation {
  return {
    code: TOO_MANY,
    field,
    message: `This rule stopped here, after ${MOST_VIOLATIONS} violations.`,
    remedy: "Mend them, or split the object.",
    ...(oldObject && { scopes: isDeepStrictEqual(contentOf(object), contentOf(oldObject)) ? [] : ["changed"] }),
  };
}

/** Without what the API server rewrites, and the finalizers of an object that is being deleted, which can only go. */
function contentOf(object: RawObject) {
  const finalizers = object.metadata?.deletionTimestamp ? undefined : object.metadata?.finalizers;
  return { ...object, metadata: { ...object.metadata, finalizers, managedFields: 0, resourceVersion: 0 } };
}

/** A rule's `context.warn`. Past the limit, one last warning counts the rest. */
export function warnInto(outcome: { warnings?: string[] }): (message: string) => void {
  let count = 0;
  return (message) => {
    const warnings = (outcome.warnings ??= []);
    if (++count <= MOST_WARNINGS) warnings.push(truncate(String(message), LONGEST_WARNING));
    else warnings[MOST_WARNINGS] = `and ${count - MOST_WARNINGS} more`;
  };
}

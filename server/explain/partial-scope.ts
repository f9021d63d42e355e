// A write of which only some things are known, such as its namespace and kind.
import type { Where } from "../config/where.ts";
import type { Scope } from "../engine/scope.ts";
import { leftToMatch } from "../ruleset/variants.ts";
import type { Question } from "./question.ts";

const OF_OBJECT = ["kinds", "names", "labels"];
const OF_USER = ["users", "groups", "roles", "clusterRoles"];
const OF_VIOLATION = ["containers", "images"];

/** The keys that the question leaves open. Undefined if the others rule the write out. */
export async function openPartOf(
  where: Where | undefined,
  scope: Scope,
  question: Question,
): Promise<Where | undefined> {
  const open = [...OF_VIOLATION, ...(question.hasObject ? [] : OF_OBJECT), ...(question.hasUser ? [] : OF_USER)];
  const left = leftToMatch(where, question.resource);
  const part = (isOpen: boolean) =>
    Object.fromEntries(Object.entries(left ?? {}).filter(([key]) => open.includes(key) === isOpen));
  return left && (await scope.matches(part(false), false)) ? part(true) : undefined;
}

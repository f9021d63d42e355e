// A `where` as the set of writes that it matches. Each answer errs to the side of "may differ" and "may overlap".
import { isDeepStrictEqual } from "node:util";
import type { V1LabelSelector, V1LabelSelectorRequirement } from "@kubernetes/client-node";
import type { Where } from "../config/where.ts";
import type { Variant } from "../engine/active-rule.ts";
import { requirementsOf, selects } from "../kube/selectors.ts";
import { globsOverlap, matchesAny, matchesGlob } from "../support/glob.ts";

export type Condition = Pick<Variant, "where" | "also">;

const GLOBS = ["namespaces", "names", "users", "containers"] as const;
const TEXTS = ["kinds", "groups", "roles", "clusterRoles", "images"] as const;
const SELECTORS = ["namespaceLabels", "labels"] as const;

/** Whether all that matches `inner` matches `outer`. A glob covers another if it fits that one's own text. */
export function covers(outer: Where = {}, inner: Where = {}): boolean {
  return (
    GLOBS.every((key) => !outer[key] || inner[key]?.every((glob) => matchesAny(outer[key] ?? [], glob))) &&
    TEXTS.every((key) => !outer[key] || inner[key]?.every((text) => outer[key]?.includes(text))) &&
    SELECTORS.every((key) => !outer[key] || (inner[key] && implies(inner[key], outer[key])))
  );
}

/** For each value that the selector allows a label, whether the requirement does too. Undefined if it lists none. */
function verdictsOn(selector: V1LabelSelector, wanted: V1LabelSelectorRequirement) {
  const listed = requirementsOf(selector).find(({ key, operator }) => key === wanted.key && operator === "In");
  return listed?.values?.map((value) => selects({ matchExpressions: [wanted] }, { [wanted.key]: value }));
}

const implies = (inner: V1LabelSelector, outer: V1LabelSelector) =>
  requirementsOf(outer).every(
    (wanted) =>
      verdictsOn(inner, wanted)?.every(Boolean) ?? requirementsOf(inner).some((one) => isDeepStrictEqual(one, wanted)),
  );

export const contradicts = (a: V1LabelSelector = {}, b: V1LabelSelector = {}) =>
  requirementsOf(b).some((wanted) => verdictsOn(a, wanted)?.includes(true) === false);

/**
 * The writes that match both, or undefined if there is none. It is `first` itself if the second leaves none of those out.
 * The namespaces are merged, since the API server applies them.
 */
export function both(first: Condition, second: Where = {}): Condition | undefined {
  const { where = {}, also = [] } = first;
  const { namespaces: theirs, containers: _containers, images: _images, ...rest } = second;
  const { namespaces, isExact } = intersection(where.namespaces, theirs);
  if (namespaces?.length === 0 || contradicts(where.namespaceLabels, rest.namespaceLabels)) return undefined;
  if (covers({ ...rest, namespaces: theirs }, where)) return first;
  const more = [...also, isExact ? rest : { ...rest, namespaces: theirs }].filter((one) => Object.keys(one).length > 0);
  return { where: { ...where, ...(namespaces && { namespaces }) }, also: more.length > 0 ? more : undefined };
}

/** No one glob stands for the overlap of `a-*` and `*-b`, so the answer is then too wide. */
function intersection(ours?: string[], theirs?: string[]): { namespaces?: string[]; isExact: boolean } {
  if (!ours || !theirs) return { namespaces: ours ?? theirs, isExact: true };
  const namespaces = [];
  let isExact = true;
  for (const a of ours) {
    for (const b of theirs) {
      if (!globsOverlap(a, b)) continue;
      namespaces.push(matchesGlob(a, b) ? b : a);
      isExact &&= matchesGlob(a, b) || matchesGlob(b, a);
    }
  }
  return { namespaces: [...new Set(namespaces)], isExact };
}

// A copy of a `patchStrategicMerge` that is edited in place while its anchors are settled.
import type { Meter } from "../../../../cel/values/value.ts";
import { isFields } from "../../../../support/json.ts";
import { CHARACTER_COST } from "../jmespath/values.ts";
import { isCondition, parseKey } from "../patterns/anchors.ts";

export type Draft = DraftMap | Draft[] | string | number | boolean | null;
export type DraftMap = Map<string, Draft>;

/** Of JSON, or of another draft. Keys are sorted, since Kyverno meets them in that order. */
export function draftOf(value: unknown, meter: Meter): Draft {
  meter.charge(4);
  if (Array.isArray(value)) return value.map((item) => draftOf(item, meter));
  if (!isFields(value)) return (value ?? null) as Draft;
  const entries =
    value instanceof Map ? [...(value as DraftMap)] : Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  for (const [{ length }] of entries) meter.charge(length * CHARACTER_COST);
  return new Map(entries.map(([key, field]) => [key, draftOf(field, meter)]));
}

export function plainOf(draft: Draft): unknown {
  if (Array.isArray(draft)) return draft.map(plainOf);
  return draft instanceof Map ? Object.fromEntries([...draft].map(([key, field]) => [key, plainOf(field)])) : draft;
}

/** Whether it has a condition or a `+()` anchor at any depth. With `only`, just that kind of anchor counts. */
export function hasAnchor(draft: Draft, only?: "global"): boolean {
  if (Array.isArray(draft)) return draft.some((item) => hasAnchor(item, only));
  if (!(draft instanceof Map)) return false;
  return [...draft].some(([key, field]) => {
    const { anchor } = parseKey(key);
    return (only ? anchor === only : isCondition(anchor) || anchor === "add") || hasAnchor(field, only);
  });
}

/**
 * Removes the conditions, the items that have anchors, and whatever that leaves empty. It says whether the draft itself
 * is to go. Kyverno takes a map that was written empty for one of those.
 */
export function withoutConditions(draft: Draft, isInCondition = false): boolean {
  if (Array.isArray(draft)) {
    const kept = draft.filter((item) => !hasAnchor(item) && !withoutConditions(item));
    const wasEmpty = draft.length === 0;
    draft.length = 0;
    for (const item of kept) draft.push(item);
    return !wasEmpty && kept.length === 0;
  }
  if (!(draft instanceof Map)) return isInCondition;
  for (const [written, field] of Array.from(draft)) {
    const { anchor, key } = parseKey(written);
    const isGone = withoutConditions(field, isCondition(anchor));
    if (isGone || isCondition(anchor)) draft.delete(written);
    if (!isGone && isCondition(anchor)) draft.set(key, field);
  }
  return draft.size === 0;
}

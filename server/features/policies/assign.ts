import { fieldOf, isFields, type Fields } from "../../support/json.ts";

/**
 * Edits `draft`, a copy of `before`, until it equals `after`. What those two share is left unread, and an item that
 * has only moved stays the draft's own, so that the engine's patch restates nothing.
 */
export function assignDifferences(draft: Fields, before: Fields, after: Fields): void {
  for (const key of Object.keys(before)) if (!Object.hasOwn(after, key)) delete draft[key];
  for (const [key, now] of Object.entries(after)) {
    const was = fieldOf(before, key);
    if (was === now) continue;
    if (isFields(was) && isFields(now)) assignDifferences(draft[key] as Fields, was, now);
    else {
      const value = Array.isArray(was) && Array.isArray(now) ? withOwnItems(draft[key] as unknown[], was, now) : now;
      // Assigning to `__proto__` would set the prototype.
      Object.defineProperty(draft, key, { value, enumerable: true, writable: true, configurable: true });
    }
  }
}

function withOwnItems(draft: unknown[], before: unknown[], after: unknown[]): unknown[] {
  const own = new Map(before.map((item, index) => [item, draft[index]]));
  return after.map((item) => own.get(item) ?? item);
}

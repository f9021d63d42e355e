// Edits to JSON that no schema has checked. Where a value has the wrong type, they do nothing.
import { memoized } from "../../support/collections.ts";
import { isFields, type Fields } from "../../support/json.ts";
import { canonicalQuantity } from "../quantity.ts";

const stepsOf = memoized((path) => (path ? path.split(".").map((step) => step.split("|")) : []));

/** The maps at a path such as `containers.ports`, which goes through lists. A step such as `a|b` takes both. */
export function mapsAt(root: unknown, path: string): Fields[] {
  if (!path && isFields(root)) return [root];
  const found: Fields[] = [];
  collect(root, stepsOf(path), 0, found);
  return found;
}

function collect(value: unknown, steps: string[][], depth: number, found: Fields[]): void {
  const keys = steps[depth];
  for (const map of Array.isArray(value) ? value : [value]) {
    if (!isFields(map)) continue;
    if (!keys) found.push(map);
    else for (const key of keys) if (map[key]) collect(map[key], steps, depth + 1, found);
  }
}

/** Sets the fields that are absent, in each map at the path. */
export function fill(root: unknown, path: string, defaults: Fields): void {
  for (const map of mapsAt(root, path)) {
    for (const key in defaults) {
      const value = defaults[key];
      if (value !== undefined) map[key] ??= copyOf(value);
    }
  }
}

/** Most defaults that are maps are empty, and structuredClone is slow to start. */
export function copyOf<T>(value: T): T {
  if (typeof value !== "object") return value;
  return isFields(value) && Object.keys(value).length === 0 ? ({} as T) : structuredClone(value);
}

/** For maps from a resource's name to its quantity. */
export function canonicalizeResources(root: unknown, path: string): void {
  for (const map of mapsAt(root, path)) for (const key of Object.keys(map)) map[key] = canonicalQuantity(map[key]);
}

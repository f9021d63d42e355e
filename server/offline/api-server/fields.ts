// Edits to JSON that no schema has checked. Where a value has the wrong type, they do nothing.
import { canonicalQuantity } from "../../kube/quantity.ts";
import { isFields, listOf, type Fields } from "../../support/json.ts";

/** The maps at a path such as `containers.ports`, which goes through lists. A step such as `a|b` takes both. */
export function mapsAt(root: unknown, path: string): Fields[] {
  if (!path && isFields(root)) return [root];
  let found = (Array.isArray(root) ? listOf(root) : [root]).filter(isFields);
  for (const step of path ? path.split(".") : []) {
    const keys = step.split("|");
    found = found.flatMap((map) => keys.flatMap((key) => map[key])).filter(isFields);
  }
  return found;
}

/** Sets the fields that are absent, in each map at the path. */
export function fill(root: unknown, path: string, defaults: Fields): void {
  for (const map of mapsAt(root, path)) {
    for (const key of Object.keys(defaults)) {
      const value = defaults[key];
      if (value !== undefined) map[key] ??= typeof value === "object" ? structuredClone(value) : value;
    }
  }
}

/** For maps from a resource's name to its quantity. */
export function canonicalizeResources(root: unknown, path: string): void {
  for (const map of mapsAt(root, path)) for (const key of Object.keys(map)) map[key] = canonicalQuantity(map[key]);
}

import type { Entry } from "./entry.ts";
import { digestOf, formatPath, parsePath } from "./paths.ts";
import { SPARES_CONTROL_PLANE } from "./wildcard.ts";

/**
 * The same entry, called for every write, for when the API server will not take its conditions. No rule set has its
 * path, so a replica runs every rule on the resource there, and evaluates their conditions itself.
 */
export function asPlainCall(entry: Entry): Entry {
  const { matchConditions = [], ...webhook } = entry.webhook;
  const needed = matchConditions.filter(({ name }) => name === SPARES_CONTROL_PLANE.name);
  const parts = parsePath(entry.path);
  if (!parts || needed.length === matchConditions.length) return entry;
  return {
    ...entry,
    path: formatPath({ ...parts, digest: `plain-${digestOf(entry.path)}` }),
    webhook: { ...webhook, ...(needed.length > 0 && { matchConditions: needed }) },
  };
}

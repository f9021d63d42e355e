// Finds the entry behind a registered path.
import type { Advertisement, Entry } from "../entries/entry.ts";
import { asPlainCall } from "../entries/plain-call.ts";
import { sentinelAt } from "../entries/sentinel.ts";

/** The replica's entry at that path: as it advertises it, or as the controller may have registered it. */
export function entryAt(path: string, { entries }: Pick<Advertisement, "entries">): Entry | undefined {
  const isAtPath = (entry: Entry) => entry.path === path;
  return entries.find(isAtPath) ?? sentinelAt(path) ?? entries.map(asPlainCall).find(isAtPath);
}

/** Those of the entries that none of the paths calls. */
export function unregistered(entries: readonly Entry[], paths: readonly (string | undefined)[]): Entry[] {
  return entries.filter((entry) => !paths.includes(entry.path) && !paths.includes(asPlainCall(entry).path));
}

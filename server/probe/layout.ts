// Replicas advertise their rules in two layouts: an entry for each module's rule, and entries that rules share.
import type { Advertisement, Entry } from "../entries/entry.ts";

export type Layout = "entries" | "sharedEntries";

/** The one that the controller settles on. A release without shared entries would admit anything on their paths. */
export function layoutOf(advertisements: readonly Advertisement[]): Layout {
  return advertisements.every(({ sharedEntries }) => sharedEntries) ? "sharedEntries" : "entries";
}

/** A path may be in both layouts, with other settings in each. The given layout wins. */
export function entryAt(path: string, advertisement: Advertisement, layout: Layout): Entry | undefined {
  const { entries, sharedEntries = [], [layout]: preferred = [] } = advertisement;
  return [...preferred, ...entries, ...sharedEntries].find((entry) => entry.path === path);
}

/** How the registered paths differ from the layout. One that no replica serves fails in its own row, so is left out. */
export function compareWithLayout(
  registered: readonly string[],
  advertisements: readonly Advertisement[],
): { missing: string[]; superseded: string[] } {
  const layout = layoutOf(advertisements);
  const wanted = new Set(advertisements.flatMap((one) => one[layout] ?? []).map(({ path }) => path));
  const isServed = (path: string) => advertisements.some((one) => entryAt(path, one, layout));
  return {
    missing: [...wanted].filter((path) => !registered.includes(path)),
    superseded: registered.filter((path) => !wanted.has(path) && isServed(path)),
  };
}

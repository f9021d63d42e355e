import { createRequire } from "node:module";
import type { RawObject } from "../kube/object.ts";

/** A run that passes shows no diff, and loading these two would be a quarter of its time. */
const load = createRequire(import.meta.url);

/**
 * The lines of YAML that differ, each after `+` or `-`. Their only context is the keys and items that they stand under,
 * which says where they are, and keeps a Secret's other values out of a log.
 */
export function diffOf(before: RawObject, after: RawObject): string[] {
  const { diffArrays } = load("diff") as typeof import("diff");
  const lines = diffArrays(linesOf(before), linesOf(after)).flatMap(({ added, removed, value }) =>
    value.map((text) => ({ mark: added ? "+" : removed ? "-" : " ", text })),
  );
  const kept: string[] = [];
  let depth = 0;
  for (const { mark, text } of lines.toReversed()) {
    const indent = text.search(/\S/);
    if (mark === " " && (indent < 0 || indent >= depth)) continue;
    kept.push(`${mark} ${text}`);
    if (indent >= 0) depth = indent;
  }
  return kept.toReversed();
}

/** Keys are sorted, since a mutator may rebuild a map in another order. An item is known by its name, so that is first. */
function linesOf(object: RawObject): string[] {
  const { stringify } = load("yaml") as typeof import("yaml");
  const orderOf = (key: unknown) => (String(key) === "name" ? "" : String(key));
  return stringify(object, {
    aliasDuplicateObjects: false,
    lineWidth: 0,
    version: "1.1",
    sortMapEntries: (a, b) => (orderOf(a.key) < orderOf(b.key) ? -1 : 1),
  }).split("\n");
}

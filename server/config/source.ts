// Where a Config's fields are written. Rules check their options long after the file was read, and on other threads.
import { z } from "zod";
import type { Path } from "../manifests/yaml.ts";

export interface Source {
  file: string;
  /** By the field's path, as JSON. */
  lines: Record<string, number>;
  /** The temporary folder that holds the files which Helm values had in them. */
  unpackedIn?: string;
}

export interface Sourced {
  /** Set if the Config was read from a file. */
  source?: Source;
}

/** Deep enough for an item of a list in an override's options. */
const DEEPEST = 6;

export function sourceFrom(
  file: string,
  { rules, overrides }: Record<"rules" | "overrides", unknown>,
  lineOf: (path: Path) => number,
): Source {
  const lines: Source["lines"] = {};
  function note(value: unknown, path: Path): void {
    lines[JSON.stringify(path)] = lineOf(path);
    if (typeof value !== "object" || value === null || path.length === DEEPEST) return;
    for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value))
      note(item, [...path, key]);
  }
  note(rules, ["rules"]);
  note(overrides, ["overrides"]);
  return { file, lines };
}

/** Such as `config.yaml:12`. A field that is missing has the line of the one above it. */
export function sourceOf({ source }: Sourced, path: Path): string {
  if (!source) return "Config";
  const lines = path.map((_, index) => source.lines[JSON.stringify(path.slice(0, index + 1))]);
  return [source.file, lines.findLast(Boolean)].filter(Boolean).join(":");
}

/** Such as `config.yaml:12: overrides[1].rules`. */
export const placeIn = (config: Sourced, path: Path) => `${sourceOf(config, path)}: ${z.core.toDotPath([...path])}`;

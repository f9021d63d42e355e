import { z } from "zod";
import type { Path } from "../manifests/yaml.ts";
import { UsageError } from "../support/errors.ts";
import { didYouMean, printable } from "../support/text.ts";

/**
 * Parses settings, or throws a UsageError that names each wrong field and the nearest valid one.
 * `sourceOf` names the place where a field is written.
 * `at` is where they stand in their source, and `siblings` are the fields there that someone else reads.
 */
export function validateSettings<T>(
  schema: z.ZodType<T>,
  input: unknown,
  sourceOf: (path: Path) => string,
  at: Path = [],
  siblings: string[] = [],
): T {
  const result = schema.safeParse(input, { error: (issue) => explain(issue, issue.path?.length ? [] : siblings) });
  if (result.success) return result.data;
  const lines = result.error.issues.map((issue) => {
    const path = [...at, ...issue.path] as Path;
    const source = sourceOf(issue.code === "unrecognized_keys" ? [...path, ...issue.keys] : path);
    return `${source}: ${z.core.toDotPath([...path]) || "top level"}: ${issue.message}`;
  });
  throw new UsageError(lines.map(printable).join("\n"));
}

export function explain(issue: z.core.$ZodRawIssue, siblings: string[]): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    return issue.keys.map((key) => `unknown field "${key}". ${didYouMean(key, [...known, ...siblings])}`).join(" ");
  }
  if (issue.code === "invalid_value") {
    const valid = issue.values.map(String);
    const given = JSON.stringify(issue.input) ?? "nothing";
    return `${given} is not one of ${valid.join(", ")}. ${didYouMean(given, valid)}`;
  }
  return undefined;
}

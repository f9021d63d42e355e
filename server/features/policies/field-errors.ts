import { z } from "zod";
import { explain } from "../../config/validate.ts";
import type { Path } from "../../manifests/yaml.ts";

export interface FieldError {
  path: Path;
  /** The path as text, such as `spec.validations[0].expression`. */
  field: string;
  /** Each is one or more sentences. The remedy is empty where the cause says it. */
  cause: string;
  remedy: string;
}

export function fieldError(path: Path, cause: string, remedy = ""): FieldError {
  return { path, field: z.core.toDotPath(path), cause, remedy };
}

/** For a field that is known only as text. */
export const errorAt = (field: string, cause: string, remedy: string): FieldError => ({
  path: [field],
  field,
  cause,
  remedy,
});

export const describeError = ({ field, cause, remedy }: FieldError) => `${field}: ${cause} ${remedy}`.trim();

/** The value as the schema gives it, or undefined with what is wrong added to `errors`. */
export function parseFields<T>(schema: z.ZodType<T>, value: unknown, at: Path, errors: FieldError[]): T | undefined {
  const isMissing = (issue: z.core.$ZodRawIssue) => issue.code === "invalid_type" && issue.input === undefined;
  const { data, error } = schema.safeParse(value, {
    error: (issue) => (isMissing(issue) ? "It is missing. Add it." : explain(issue, [])),
  });
  for (const issue of error?.issues ?? []) {
    const stray = issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
    errors.push(fieldError([...at, ...issue.path, ...stray] as Path, issue.message));
  }
  return data;
}

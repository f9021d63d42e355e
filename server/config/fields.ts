// The building blocks of the Config's schema, for the core and for features.
import { z } from "zod";
import { DURATION, parseDuration } from "../support/time.ts";

/** Written as "90s", read as milliseconds. */
export const duration = (fallback: string) =>
  z
    .string("expected a duration such as 90s, 10m or 30d")
    .regex(DURATION, "expected a duration such as 90s, 10m or 30d")
    .transform(parseDuration)
    .pipe(z.number("expected a duration such as 90s, 10m or 30d").positive("expected a duration above zero"))
    .prefault(fallback);

/** Written as "128Mi" or "1Gi", read as mebibytes. */
export const mebibytes = (fallback: string) =>
  z
    .string("expected a size such as 128Mi or 1Gi")
    .regex(/^\d+[MG]i$/, "expected a size such as 128Mi or 1Gi")
    .transform((size) => Number.parseInt(size) * (size.endsWith("Gi") ? 1024 : 1))
    .pipe(z.number().min(32, "expected at least 32Mi"))
    .prefault(fallback);

/** A key whose entries are all commented out reads as null; it means the same as no key. */
export const orEmpty = <T extends z.ZodType>(empty: object, schema: T) =>
  // Typed as a field with a default, since preprocess would make its input both required and unknown.
  z.preprocess((value) => value ?? empty, schema) as unknown as z.ZodPrefault<T>;

export const list = <T extends z.ZodType>(item: T) => orEmpty([], z.array(item));

export const section = <T extends z.ZodRawShape>(shape: T) => orEmpty({}, z.strictObject(shape));

export const namespace = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "expected the name of a namespace");

export const namespaceGlob = z
  .string()
  .regex(/^[a-z0-9*]([-a-z0-9*]{0,61}[a-z0-9*])?$/, "expected the name of a namespace, in which * is any text");

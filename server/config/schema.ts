import { z } from "zod";
import { parseDuration } from "../support/time.ts";

/** Written as "90s", read as milliseconds. */
const duration = (fallback: string) =>
  z
    .string("expected a duration such as 90s, 10m or 30d")
    .transform(parseDuration)
    .pipe(z.number("expected a duration such as 90s, 10m or 30d").positive("expected a duration above zero"))
    .prefault(fallback);

/** A key whose entries are all commented out reads as null; it means the same as no key. */
const orEmpty = <T extends z.ZodType>(empty: object, schema: T) =>
  // Typed as a field with a default, since preprocess would make its input both required and unknown.
  z.preprocess((value) => value ?? empty, schema) as unknown as z.ZodPrefault<T>;
const list = <T extends z.ZodType>(item: T) => orEmpty([], z.array(item));
const section = <T extends z.ZodRawShape>(shape: T) => orEmpty({}, z.strictObject(shape));

const namespace = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "expected the name of a namespace");

export const MODES = ["enforce", "warn", "audit", "off"] as const;
export type Mode = (typeof MODES)[number];

export const configSchema = z.strictObject({
  apiVersion: z.literal("gatehouse.dev/v1alpha1").optional(),
  kind: z.literal("Config").optional(),
  clusterName: z
    .string()
    .regex(/^[\w.-]{1,100}$/, "expected up to 100 letters, digits, dots, dashes and underscores")
    .default("default"),
  exemptNamespaces: list(
    namespace.refine((name) => name !== "gatehouse-probe", "gatehouse-probe cannot be exempt: the gate probes there"),
  ),
  platformNamespaces: list(namespace),
  domains: section({
    verification: z.enum(["None", "DNS"]).default("None"),
    resolvers: list(
      z.string().regex(/^(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?$/i, "expected host:port, such as 192.0.2.53:53"),
    ),
    unclaimed: z.enum(["Deny", "Allow"]).default("Deny"),
    trustLimit: duration("90s"),
    lookupConcurrency: z.int().min(1).max(1024).default(32),
    lookupTimeout: duration("5s"),
  }),
  certificates: section({
    issuer: z.enum(["Gatehouse", "External"]).default("Gatehouse"),
    leafLifetime: duration("30d"),
    caLifetime: duration("365d"),
    settleTime: duration("1m"),
  }),
  probe: section({ labels: orEmpty({}, z.record(z.string(), z.string())) }),
  audit: section({ interval: duration("10m") }),
  // Each rule checks its own options when it is loaded, which the controller never does.
  rules: orEmpty({}, z.record(z.string(), orEmpty({}, z.looseObject({ mode: z.enum(MODES).optional() })))),
  modules: list(z.string().min(1)),
});

/** The Config with every default filled in. Durations are milliseconds. */
export type Config = z.output<typeof configSchema>;

/** The Config as it is written. */
export type ConfigInput = z.input<typeof configSchema>;

/** The namespaces that are never sent to the webhook. */
export function exemptNamespaces(config: Config): string[] {
  return [...new Set(["kube-system", "gatehouse-system", ...config.exemptNamespaces])].toSorted();
}

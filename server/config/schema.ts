import { z } from "zod";
import { matchesAny, matchesGlob } from "../support/glob.ts";
import { duration, list, mebibytes, namespace, namespaceGlob, orEmpty, section } from "./fields.ts";
import { DEFAULT_INSTALLATION, installationOf } from "./installation.ts";
import type { Sourced } from "./source.ts";
import { namesContainers, whereSchema } from "./where.ts";
import { workloadsSchema } from "./workloads.ts";

export const MODES = ["enforce", "warn", "audit", "off"] as const;
export type Mode = (typeof MODES)[number];

export const strictestOf = (modes: readonly Mode[]): Mode => MODES.find((mode) => modes.includes(mode)) ?? "off";

/** What becomes of a write when a rule cannot decide it. */
export const ON_ERROR = ["refuse", "admit"] as const;
export type OnError = (typeof ON_ERROR)[number];

const overrideSchema = z
  .strictObject({
    rules: z.array(z.string().min(1)).min(1),
    where: whereSchema.optional(),
    mode: z.enum(MODES).optional(),
    options: z.record(z.string(), z.unknown()).optional(),
    onError: z.enum(ON_ERROR).optional(),
  })
  .refine(
    ({ rules, where, mode, options, onError }) =>
      !(namesContainers(where) || rules.some((item) => item.includes("/"))) || (mode && !options && !onError),
    "an override for a code, a container or an image takes a mode, and no options or onError",
  );

export type Override = z.output<typeof overrideSchema>;

const coreSchema = z.strictObject({
  apiVersion: z.literal("gatehouse.dev/v1alpha1").optional(),
  kind: z.literal("Config").optional(),
  installation: section({
    // With "-controller" after it, it must still fit a label.
    name: z
      .string()
      .regex(/^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$/, "expected up to 52 lower-case letters, digits and dashes")
      .default(DEFAULT_INSTALLATION.name),
    namespace: namespace.default(DEFAULT_INSTALLATION.namespace),
  }),
  exemptNamespaces: list(namespaceGlob),
  certificates: section({
    issuer: z.enum(["Gatehouse", "External"]).default("Gatehouse"),
    leafLifetime: duration("30d"),
    caLifetime: duration("365d"),
    settleTime: duration("1m"),
  }),
  caches: section({ trustLimit: duration("90s") }),
  probe: section({ labels: orEmpty({}, z.record(z.string(), z.string())) }),
  audit: section({ interval: duration("10m") }),
  // Each rule checks its own options when it is loaded, which the controller never does.
  rules: orEmpty({}, z.record(z.string(), orEmpty({}, z.looseObject({ mode: z.enum(MODES).optional() })))),
  overrides: list(overrideSchema),
  workloads: workloadsSchema,
  modules: list(z.string().min(1)),
  workers: section({ timeBudget: duration("1s"), memoryLimit: mebibytes("128Mi") }),
});

/** The Config with every default filled in. Durations are milliseconds. Each feature declares its own fields here. */
export interface Config extends z.output<typeof coreSchema>, Sourced {}

/** The Config as it is written. */
export interface ConfigInput extends z.input<typeof coreSchema> {}

/** The part of a feature that the Config needs. */
export interface ConfigPart {
  /** Its fields, which are read even while it is off. */
  config: z.ZodRawShape;
  rules?: readonly { name: string }[];
  library?: readonly { name: string }[];
  /** Rewrites the fields that have moved since a Config was stored. It sees the Config before any schema does. */
  migrateConfig?: (written: unknown) => unknown;
  /** Makes the paths among its fields absolute. `dir` is the folder of the Config's file. */
  locateFiles?: (config: Config, dir: string) => Config;
}

export function configSchemaWith(parts: readonly ConfigPart[]): z.ZodType<Config, ConfigInput> {
  const shape: z.ZodRawShape = Object.assign({}, coreSchema.shape, ...parts.map(({ config }) => config));
  const migrate = (written: unknown) => parts.reduce((config, part) => part.migrateConfig?.(config) ?? config, written);
  const schema = z.preprocess(migrate, z.strictObject(shape)) as unknown as z.ZodType<Config, ConfigInput>;
  return schema.superRefine((config, context) => {
    const { probeNamespace } = installationOf(config.installation);
    const index = config.exemptNamespaces.findIndex((glob) => matchesGlob(glob, probeNamespace));
    const message = `${probeNamespace} cannot be exempt: the gate probes there`;
    if (index >= 0) context.addIssue({ code: "custom", path: ["exemptNamespaces", index], message });
  });
}

export const isExempt = (config: Config, name: string) => matchesAny(exemptNamespaces(config), name);

/** The namespaces that are never sent to the webhook, as names and globs. */
export function exemptNamespaces(config: Config): string[] {
  return [...new Set(["kube-system", config.installation.namespace, ...config.exemptNamespaces])].toSorted();
}

import { z } from "zod";
import { duration, list, namespace, section } from "../../config/fields.ts";
import type { Config } from "../../config/schema.ts";
import { listOf } from "../../support/json.ts";

const TRUST_LIMIT = "expected a duration such as 90s, here or in caches.trustLimit but not in both";

export const hostnamesConfig = z.object({
  clusterName: z
    .string()
    .regex(/^[\w.-]{1,100}$/, "expected up to 100 letters, digits, dots, dashes and underscores")
    .default("default"),
  platformNamespaces: list(namespace),
  domains: section({
    enabled: z.boolean().default(true),
    verification: z.enum(["None", "DNS"]).default("None"),
    resolvers: list(
      z.string().regex(/^(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?$/i, "expected host:port, such as 192.0.2.53:53"),
    ),
    unclaimed: z.enum(["Deny", "Allow"]).default("Allow"),
    // `moveTrustLimit` takes a sound one away.
    trustLimit: z
      .string(TRUST_LIMIT)
      .refine(() => false, TRUST_LIMIT)
      .optional(),
    lookupConcurrency: z.int().min(1).max(1024).default(32),
    lookupTimeout: duration("5s"),
  }),
});

declare module "../../config/schema.ts" {
  interface Config extends z.output<typeof hostnamesConfig> {}
  interface ConfigInput extends z.input<typeof hostnamesConfig> {}
}

declare module "../../rules/rule.ts" {
  interface Violation {
    /** A name whose Domain may be on its way. A replica checks live, and waits for it, before it refuses. */
    awaitsDomain?: string;
  }
}

/** The annotations that the Config adds to those which hold hostnames. */
export function extraAnnotations(config: Config): string[] {
  return listOf(config.rules["hostname-ownership"]?.["annotations"]).map(String);
}

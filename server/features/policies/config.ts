import { z } from "zod";
import { list, namespace, section } from "../../config/fields.ts";
import { labelSelector } from "../../config/where.ts";

export const RESOURCE_FILTER = /^\[[^[\],]+(,[^[\],]*){0,2}\]$/;

/** The writes that no policy judges, in the words of Kyverno's ConfigMap. */
export const filtersSchema = z.strictObject({
  resourceFilters: z.array(z.string().regex(RESOURCE_FILTER, "expected [KIND,NAMESPACE,NAME]")).optional(),
  excludeGroups: z.array(z.string().min(1)).optional(),
  excludeUsernames: z.array(z.string().min(1)).optional(),
  objectSelector: labelSelector.optional(),
  matchConditions: z.array(z.strictObject({ name: z.string().min(1), expression: z.string().min(1) })).optional(),
});

export type Filters = z.output<typeof filtersSchema>;

export const policiesConfig = z.object({
  policies: section({
    enabled: z.boolean().default(false),
    mode: z.enum(["enforce", "audit"]).default("enforce"),
    files: list(z.string().min(1)),
    exceptionNamespaces: list(namespace),
    filters: filtersSchema.optional(),
  }),
});

declare module "../../config/schema.ts" {
  interface Config extends z.output<typeof policiesConfig> {}
  interface ConfigInput extends z.input<typeof policiesConfig> {}
}

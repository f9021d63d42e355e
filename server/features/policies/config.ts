import { z } from "zod";
import { list, namespace, section } from "../../config/fields.ts";

export const policiesConfig = z.object({
  policies: section({
    enabled: z.boolean().default(false),
    mode: z.enum(["enforce", "audit"]).default("enforce"),
    files: list(z.string().min(1)),
    exceptionNamespaces: list(namespace),
  }),
});

declare module "../../config/schema.ts" {
  interface Config extends z.output<typeof policiesConfig> {}
  interface ConfigInput extends z.input<typeof policiesConfig> {}
}

import { z } from "zod";
import { duration, list, section } from "../../config/fields.ts";

export const HOST = /^([a-z\d]([a-z\d.-]*[a-z\d])?|\[[\da-f:.]+\])(:\d{1,5})?$/;

export const signaturesConfig = z.object({
  signatures: section({
    trustedRoot: z
      .union([z.string().min(1), z.record(z.string(), z.unknown())], "expected the JSON of a Sigstore trusted root")
      .transform((root) => (typeof root === "string" ? root : JSON.stringify(root)))
      .optional(),
    verifiedFor: duration("24h"),
    pullSecrets: z.boolean().default(false),
    registries: list(z.string().regex(HOST, "expected a host and perhaps a port, such as registry.corp:5000")),
    caBundle: z.string().includes("-----BEGIN CERTIFICATE-----", "expected certificates in PEM").optional(),
  }),
});

declare module "../../config/schema.ts" {
  interface Config extends z.output<typeof signaturesConfig> {}
  interface ConfigInput extends z.input<typeof signaturesConfig> {}
}

import { fileURLToPath } from "node:url";
import type { ConfigInput } from "../../server/config/schema.ts";

/** A Config that refuses every hostname which no Domain covers, unless it says otherwise. */
export function strictHostnames(config: ConfigInput = {}): ConfigInput {
  return { ...config, domains: { unclaimed: "Deny", ...config.domains } };
}

/** The same, for `--config`. */
export const STRICT_HOSTNAMES_FILE = fileURLToPath(new URL("strict.yaml", import.meta.url));

import { duration } from "../../config/fields.ts";
import { fieldsOf } from "../../support/json.ts";

/**
 * Moves `domains.trustLimit`, which stored Configs have, to `caches.trustLimit`.
 * One that is no duration, or is in both places, stays where it was written, for the schema to report.
 */
export function moveTrustLimit(written: unknown): unknown {
  const config = fieldsOf(written);
  const { trustLimit, ...domains } = fieldsOf(config["domains"]);
  const caches = fieldsOf(config["caches"]);
  if (trustLimit === undefined || "trustLimit" in caches) return written;
  if (!duration("90s").safeParse(trustLimit).success) return written;
  return { ...config, domains, caches: { ...caches, trustLimit } };
}

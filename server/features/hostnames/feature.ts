import type { Feature } from "../../feature.ts";
import { hostnamesConfig } from "./config.ts";
import { moveTrustLimit } from "./migration.ts";
import { DOMAIN_CLAIMS, DOMAINS, ROUTING_KINDS } from "./model/resources.ts";
import { domainSchema } from "./model/schema.ts";
import { watchForReplica } from "./replica/watch.ts";
import { HOSTNAME_RULES } from "./rules/index.ts";
import { fromFixtures, readState, simulate } from "./sources.ts";

/** Decides which namespace may use which hostname. */
export const hostnames: Feature = {
  config: hostnamesConfig.shape,
  migrateConfig: moveTrustLimit,
  isEnabled: (config) => config.domains.enabled,
  rules: HOSTNAME_RULES,
  state: { fromFixtures, simulate, read: readState, watch: watchForReplica },
  controller: async (context) => (await import("./grants/duty.ts")).grantsController(context),
  crds: [{ ...DOMAINS, schema: domainSchema }, DOMAIN_CLAIMS],
  rights: ROUTING_KINDS,
};

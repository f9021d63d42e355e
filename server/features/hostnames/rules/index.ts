import type { Rule } from "../../../rules/rule.ts";
import { domainConflict } from "./domain-conflict.ts";
import { domainDefaults } from "./domain-defaults.ts";
import { domainName } from "./domain-name.ts";
import { gatewayListeners } from "./gateway-listeners.ts";
import { hostnameOwnership } from "./hostname-ownership.ts";
import { hostnameRequired } from "./hostname-required.ts";

export const HOSTNAME_RULES: readonly Rule[] = [
  domainDefaults,
  domainName,
  domainConflict,
  hostnameOwnership,
  hostnameRequired,
  gatewayListeners,
];

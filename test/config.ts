// The Config and the rule set, with the features that the command line hands in.
import { FEATURES } from "../server/cli/features.ts";
import * as load from "../server/config/load.ts";
import { configSchemaWith, type Config } from "../server/config/schema.ts";
import * as modules from "../server/ruleset/load.ts";

export const configSchema = configSchemaWith(FEATURES);
export const parseConfig = (input: unknown = {}) => load.parseConfig(input, FEATURES);
export const loadConfig = (file?: string) => load.loadConfig(file, FEATURES);
export const loadRuleSet = (config: Config) => modules.loadRuleSet(config, FEATURES);

import { buildRuleSet, type RuleSet } from "../admission/rule-set.ts";
import type { Config } from "../config/schema.ts";
import { BUILT_IN_RULES } from "../rules/index.ts";

/**
 * The built-in rules and those of the Config's modules, with the files that those were read from.
 * It rejects with a UsageError that says what is wrong.
 */
export async function loadRuleSet(config: Config): Promise<RuleSet & { files: string[] }> {
  // The loader brings a TypeScript compiler, which a replica with no modules should not pay for.
  const modules = config.modules.length > 0 ? (await import("./load.ts")).loadModules(config.modules) : undefined;
  return { ...buildRuleSet(BUILT_IN_RULES, config, modules), files: modules?.files ?? [] };
}

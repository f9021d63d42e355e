import { buildRuleSet, type RuleSet } from "../admission/rule-set.ts";
import type { Config } from "../config/schema.ts";
import { BUILT_IN_RULES } from "../rules/index.ts";
import { messageOf, UsageError } from "../support/errors.ts";

/**
 * The built-in rules and those of the Config's modules, with the files that those were read from.
 * It rejects with a UsageError that says what is wrong.
 */
export async function loadRuleSet(config: Config): Promise<RuleSet & { files: string[] }> {
  // The loader brings a TypeScript compiler, which a replica with no modules should not pay for.
  const modules = config.modules.length > 0 ? (await import("./load.ts")).loadModules(config.modules) : undefined;
  const ruleSet = buildRuleSet(BUILT_IN_RULES, config, modules);
  await checkConditions(ruleSet);
  return { ...ruleSet, files: modules?.files ?? [] };
}

/** Otherwise the mistake would show only when the controller failed to register the entry. */
async function checkConditions({ paths }: RuleSet): Promise<void> {
  for (const {
    entry,
    rules: [first],
  } of paths.values()) {
    if (!first?.alone) continue;
    for (const condition of entry.webhook.matchConditions ?? []) {
      const { programOf } = await import("../offline/conditions.ts");
      try {
        programOf(condition);
      } catch (error) {
        throw new UsageError(
          `rule "${first.rule.name}": cannot parse its condition "${condition.name}": ${messageOf(error)}`,
        );
      }
    }
  }
}

import { loadConfig } from "../config/load.ts";
import { checkManifests, schemasOf } from "../offline/check.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { readInput, unknownLabelsWarnings } from "../offline/input.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { printable } from "../support/text.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";

export interface CheckFlags {
  config?: string;
  namespace: string;
  as: string;
  asGroup: string[];
  old: string[];
  showMutations?: boolean;
  output: Format;
}

export async function run(paths: string[], flags: CheckFlags): Promise<void> {
  const config = await loadConfig(flags.config, FEATURES);
  const ruleSet = await loadRuleSet(config, FEATURES);
  await proveRuleSet(ruleSet);

  const { now, old, warnings } = await readInput(paths, flags.old, schemasOf(ruleSet));

  const { namespace, showMutations = false } = flags;
  const user = { username: flags.as, groups: [...flags.asGroup, "system:authenticated"] };
  const report = await checkManifests(now, { ruleSet, config, user, namespace, old, showMutations });
  for (const warning of [...warnings, ...unknownLabelsWarnings(config, report.results)])
    console.error(printable(warning));
  await finish(FORMATS[flags.output](report), report.passed);
}

import { loadConfig } from "../config/load.ts";
import { policies as policiesFeature } from "../features/policies/feature.ts";
import { offlineSignatures, signatures } from "../features/signatures/feature.ts";
import { checkManifests, schemasOf } from "../offline/check.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { readInput, unknownLabelsWarnings } from "../offline/input.ts";
import { deadOverrides } from "../ruleset/dead-overrides.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { printable } from "../support/text.ts";
import { finish } from "./finish.ts";

export interface CheckFlags {
  config?: string;
  policies: string[];
  namespace: string;
  as: string;
  asGroup: string[];
  old: string[];
  showMutations?: boolean;
  registry?: boolean;
  output: Format;
}

export async function run(paths: string[], flags: CheckFlags): Promise<void> {
  // Whoever gives policies and no Config has not asked for the built-in rules, and need not wait for them to load.
  const builtIn = flags.policies.length > 0 && !flags.config ? undefined : (await import("./features.ts")).FEATURES;
  const config = await loadConfig(flags.config, builtIn ?? [signatures, policiesFeature]);
  const features = builtIn?.filter((one) => one !== signatures) ?? [];
  let ruleSet = await loadRuleSet(config, [...features, offlineSignatures(flags.registry === true)]);
  await proveRuleSet(ruleSet);

  const { now, old, warnings } = await readInput(paths, flags.old, schemasOf(ruleSet));

  const { namespace, showMutations = false } = flags;
  const policies = [...config.policies.files, ...flags.policies];
  if (policies.length > 0) {
    const { withPolicies } = await import("../features/policies/offline/check.ts");
    const objects = [...old, ...now.manifests].map(({ object }) => object);
    const added = await withPolicies(ruleSet, config, { paths: policies, objects, namespace });
    ruleSet = added.ruleSet;
    warnings.push(...added.warnings);
  }

  const hasPolicies = policies.length > 0 || config.policies.enabled;
  warnings.push(...deadOverrides(ruleSet.known, config, hasPolicies).map((problem) => `warning: ${problem}`));

  const user = { username: flags.as, groups: [...flags.asGroup, "system:authenticated"] };
  const report = await checkManifests(now, { ruleSet, config, user, namespace, old, showMutations });
  for (const warning of [...warnings, ...unknownLabelsWarnings(config, report.results)])
    console.error(printable(warning));
  await finish(FORMATS[flags.output](report), report.passed);
}

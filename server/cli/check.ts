import { loadConfig } from "../config/load.ts";
import { findManifests, requireManifests } from "../manifests/find.ts";
import { checkManifests, schemasOf } from "../offline/check.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { UsageError } from "../support/errors.ts";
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
  if (paths.includes("-") && flags.old.includes("-")) {
    throw new UsageError("standard input cannot be both the manifests and --old. Save one of them to a file.");
  }
  const config = await loadConfig(flags.config, FEATURES);
  const ruleSet = await loadRuleSet(config, FEATURES);
  await proveRuleSet(ruleSet);

  const schemas = schemasOf(ruleSet);
  const input = await findManifests(paths, schemas);
  const { manifests: old, broken } = await findManifests(flags.old, schemas);
  if (old.length === 0) requireManifests(input, paths);
  // Not an error, or the change that mends such a document could never pass.
  for (const { file, line, message } of broken) {
    console.error(printable(`${file}:${line}: warning: this old document is left out: ${message}`));
  }

  const { namespace, showMutations = false } = flags;
  const user = { username: flags.as, groups: [...flags.asGroup, "system:authenticated"] };
  const report = await checkManifests(input, { ruleSet, config, user, namespace, old, showMutations });
  await finish(FORMATS[flags.output](report), report.passed);
}

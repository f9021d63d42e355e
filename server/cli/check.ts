import { loadConfig } from "../config/load.ts";
import { findManifests } from "../manifests/find.ts";
import { loadRuleSet } from "../modules/rule-set.ts";
import { apply } from "../offline/apply.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { resultOf } from "../offline/report.ts";
import { finish } from "./finish.ts";

export interface CheckFlags {
  config?: string;
  namespace: string;
  as: string;
  asGroup: string[];
  output: Format;
}

export async function run(paths: string[], flags: CheckFlags): Promise<void> {
  const config = await loadConfig(flags.config);
  const ruleSet = await loadRuleSet(config);
  const { manifests, broken } = await findManifests(paths);

  const user = { username: flags.as, groups: [...flags.asGroup, "system:authenticated"] };
  const applied = await apply(manifests, { ruleSet, config, user, namespace: flags.namespace });
  const results = applied.map((manifest) => resultOf(manifest.decision, manifest));
  const errors = broken.map(({ file, line, message }) => ({ file, line, message }));
  const passed = errors.length === 0 && results.every(({ verdict }) => verdict === "admitted");
  await finish(FORMATS[flags.output]({ passed, objects: results.length, results, errors }), passed);
}

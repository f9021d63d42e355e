import { auditCluster } from "../audit/cluster.ts";
import { withOnlyRules } from "../audit/narrow.ts";
import { auditProgress } from "../audit/progress.ts";
import { connect } from "../kube/client.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { withStoredRules } from "../ruleset/stored-rules.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";
import { runnableConfigFor, type ConfigFlags } from "./installed-config.ts";

export interface AuditFlags extends ConfigFlags {
  output: Format;
  namespace?: string;
  rule: string[];
}

export async function run(flags: AuditFlags): Promise<void> {
  const config = await runnableConfigFor(flags, "audit");
  const ruleSet = await loadRuleSet(config, FEATURES);
  await proveRuleSet(ruleSet);
  const client = await connect(flags);
  const wanted = withOnlyRules(await withStoredRules(ruleSet, config, client), flags.rule);
  const { show, clear } = auditProgress(process.stderr);
  const report = await auditCluster(client, wanted, { namespace: flags.namespace, progress: show }).finally(clear);
  await finish(FORMATS[flags.output](report), report.passed);
}

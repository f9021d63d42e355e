import { auditCluster } from "../audit/cluster.ts";
import { loadConfig } from "../config/load.ts";
import { connect } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";

export interface AuditFlags extends ClusterFlags {
  config?: string;
  output: Format;
}

export async function run(flags: AuditFlags): Promise<void> {
  const ruleSet = await loadRuleSet(await loadConfig(flags.config, FEATURES), FEATURES);
  await proveRuleSet(ruleSet);
  const report = await auditCluster(await connect(flags), ruleSet);
  if (!flags.config && !report.passed) console.error("This audit used the default Config. Give yours with --config.");
  await finish(FORMATS[flags.output](report), report.passed);
}

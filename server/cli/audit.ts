import { auditCluster } from "../audit/cluster.ts";
import { connect } from "../kube/client.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { UsageError } from "../support/errors.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";
import { configFor, type ConfigFlags } from "./installed-config.ts";

export interface AuditFlags extends ConfigFlags {
  output: Format;
}

export async function run(flags: AuditFlags): Promise<void> {
  const config = await configFor(flags);
  if (flags.config === undefined && config.modules.length > 0) {
    // Whoever may edit that ConfigMap could otherwise run code here, with the caller's files and credentials.
    throw new UsageError(
      "the installed Config has modules, and audit runs no code that it finds in a cluster. " +
        "Give your own copy with --config, or read the scheduled audit's Events and PolicyReports.",
    );
  }
  const ruleSet = await loadRuleSet(config, FEATURES);
  await proveRuleSet(ruleSet);
  const report = await auditCluster(await connect(flags), ruleSet);
  await finish(FORMATS[flags.output](report), report.passed);
}

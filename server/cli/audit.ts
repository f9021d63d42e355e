import { auditCluster } from "../audit/cluster.ts";
import { withOnlyRules } from "../audit/narrow.ts";
import { auditProgress } from "../audit/progress.ts";
import { connect } from "../kube/client.ts";
import { FORMATS, type Format } from "../offline/formats.ts";
import { loadRuleSet, proveRuleSet } from "../ruleset/load.ts";
import { withStoredRules } from "../ruleset/stored-rules.ts";
import { UsageError } from "../support/errors.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";
import { configFor, type ConfigFlags } from "./installed-config.ts";

export interface AuditFlags extends ConfigFlags {
  output: Format;
  namespace?: string;
  rule: string[];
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
  if (flags.config === undefined && config.policies.files.length > 0) {
    throw new UsageError(
      "the installed Config has policies.files, which are in the pods. Give your own copy with --config.",
    );
  }
  const ruleSet = await loadRuleSet(config, FEATURES);
  await proveRuleSet(ruleSet);
  const client = await connect(flags);
  const wanted = withOnlyRules(await withStoredRules(ruleSet, config, client), flags.rule);
  const { show, clear } = auditProgress(process.stderr);
  const report = await auditCluster(client, wanted, { namespace: flags.namespace, progress: show }).finally(clear);
  await finish(FORMATS[flags.output](report), report.passed);
}

import { parseConfig } from "../config/load.ts";
import { planFor } from "../features/policies/migrate/assess.ts";
import { compare } from "../features/policies/migrate/compare.ts";
import { readCluster, readFolders } from "../features/policies/migrate/inventory.ts";
import { needsPerson, type Plan } from "../features/policies/migrate/plan.ts";
import { formatText, formatValues } from "../features/policies/migrate/text.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import { loadRuleSet } from "../ruleset/load.ts";
import { withStoredRules } from "../ruleset/stored-rules.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { formatJson } from "../support/text.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";

export interface MigrateFlags extends ClusterFlags {
  kyvernoNamespace: string;
  output: keyof typeof FORMATS;
}

const FORMATS = { text: formatText, json: formatJson, values: formatValues };

export async function run(paths: string[], flags: MigrateFlags): Promise<void> {
  if (paths.length > 0 && (flags.kubeconfig ?? flags.context)) {
    throw new UsageError("give paths or a cluster, and not both.");
  }
  // Exit 1 says that there is a report to read, so no failure may end that way.
  const plan = await planOf(paths, flags).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });
  const open = needsPerson(plan);
  if (flags.output === "values" && open > 0) {
    console.error(`Things that need a person: ${open}. Run it without -o values to see them.`);
  }
  await finish(FORMATS[flags.output](plan), open === 0);
}

async function planOf(paths: string[], flags: MigrateFlags): Promise<Plan> {
  const { kyvernoNamespace, output } = flags;
  const client = paths.length === 0 ? await connect(flags) : undefined;
  const inventory = await (client ? readCluster(client, kyvernoNamespace) : readFolders(paths, kyvernoNamespace));
  const plan = planFor(inventory, (input) => parseConfig(input, FEATURES));
  return client && output !== "values" ? withComparison(plan, client) : plan;
}

async function withComparison(plan: Plan, client: KubeClient): Promise<Plan> {
  // Under the mode audit a tenant's policy reads nothing. As in Kyverno's scans, no selector leaves an object out.
  const { policies, exemptNamespaces } = plan.values.config;
  const config = parseConfig({ exemptNamespaces, policies: { ...policies, mode: "enforce" } }, FEATURES);
  const ruleSet = await withStoredRules(await loadRuleSet(config, FEATURES), config, client);
  const rules = ruleSet.rules.filter(({ name, heading }) => heading?.policy && !/^[^:]*:\w+AdmissionPolicy/.test(name));
  const comparison = await compare(client, { ...ruleSet, rules });
  const remedy = "Turn on its background scans, or compare with gatehouse test.";
  const unreported = comparison ? [] : [`Kyverno has written no reports, so no verdict was compared. ${remedy}`];
  return { ...plan, comparison, problems: [...plan.problems, ...unreported] };
}

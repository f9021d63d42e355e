import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import { loadConfig } from "../../config/load.ts";
import type { Feature } from "../../feature.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { loadRuleSet, proveRuleSet, type LoadedRuleSet } from "../../ruleset/load.ts";
import { byNamespace, rightsOf, type PolicyRule } from "../../ruleset/rights.ts";
import { install } from "./install.ts";

export async function checkedRuleSet(
  configFile: string | undefined,
  features: readonly Feature[],
): Promise<LoadedRuleSet> {
  const ruleSet = await loadRuleSet(await loadConfig(configFile, features), features);
  await proveRuleSet(ruleSet).finally(() => ruleSet.workers?.close());
  return ruleSet;
}

/** Gives the service accounts what the rules need. In a cluster, that is the job of the team's overlay. */
export async function grantModules(client: KubeClient, ruleSet: LoadedRuleSet): Promise<void> {
  const { lookups, probes, clusterProbes, audits } = rightsOf(ruleSet);
  const { name, webhook, controller, probeNamespace } = DEFAULT_INSTALLATION;
  const probers = [controller, `${name}-gate`];
  const objects = [
    ...byNamespace(lookups).flatMap(([namespace, rules]) => grant("lookups", [webhook], rules, namespace)),
    ...grant("audit", [controller], audits),
    ...grant("probe", probers, probes, probeNamespace),
    ...grant("probe", probers, clusterProbes),
  ];
  // A new cluster has none of the namespaces that the lookups name.
  for (const name of new Set(lookups.flatMap(({ namespace }) => namespace ?? []))) {
    await client.apply(kinds.Namespace, { metadata: { name } }, "gatehouse-dev-lookups");
  }
  if (objects.length > 0) await install(client, objects);
}

/** One role for each kind, so that a later Config never takes a right from the replicas that still run an earlier one. */
function grant(purpose: string, accounts: string[], rights: PolicyRule[], namespace?: string) {
  const apiGroup = "rbac.authorization.k8s.io";
  const kind = namespace ? "Role" : "ClusterRole";
  const rules = rights.flatMap((right) => right.resources.map((plural) => ({ ...right, resources: [plural] })));
  return rules.flatMap((rule) => {
    const { apiGroups, resources, resourceNames = [], verbs } = rule;
    const name = ["gatehouse-dev", purpose, ...apiGroups, ...resources, ...resourceNames, ...verbs].join(":");
    const common = { apiVersion: `${apiGroup}/v1`, metadata: { name, namespace } };
    const subjects = accounts.map((name) => ({
      kind: "ServiceAccount",
      name,
      namespace: DEFAULT_INSTALLATION.namespace,
    }));
    return [
      { ...common, kind, rules: [rule] },
      { ...common, kind: `${kind}Binding`, roleRef: { apiGroup, kind, name }, subjects },
    ];
  });
}

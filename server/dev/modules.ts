import { Deadline } from "../admission/deadline.ts";
import { TIMEOUT_SECONDS } from "../admission/describe.ts";
import type { KubeObject, Resource } from "../admission/object.ts";
import type { RuleSet } from "../admission/rule-set.ts";
import { selfTest } from "../admission/self-test.ts";
import { loadConfig } from "../config/load.ts";
import type { KubeClient } from "../kube/client.ts";
import { CONTROLLER, PROBE_NAMESPACE, SYSTEM_NAMESPACE, WEBHOOK } from "../kube/names.ts";
import { loadRuleSet } from "../modules/rule-set.ts";
import { BUILT_IN_RULES } from "../rules/index.ts";
import { UsageError } from "../support/errors.ts";
import { SECOND } from "../support/time.ts";
import { install } from "./install.ts";

/** Loads the rules and tries each on its probe. A replica would say the same, but only in its log, and stay unready. */
export async function checkedRuleSet(configFile: string | undefined): Promise<RuleSet & { files: string[] }> {
  const ruleSet = await loadRuleSet(await loadConfig(configFile));
  const deadline = new Deadline(TIMEOUT_SECONDS * SECOND);
  const problems = await selfTest(rulesOf(ruleSet), deadline).finally(() => deadline.release());
  if (problems.length > 0) throw new UsageError([...new Set(problems)].join("\n"));
  return ruleSet;
}

/** Gives the service accounts what the modules' rules need. In a cluster, that is the job of the team's overlay. */
export async function grantModules(client: KubeClient, ruleSet: RuleSet): Promise<void> {
  const matched = rulesOf(ruleSet)
    .filter(({ rule }) => !BUILT_IN_RULES.includes(rule))
    .map(({ resource }) => resource);
  if (matched.length === 0) return;
  await install(client, [
    ...grant("lookups", WEBHOOK, ["get", "list", "watch"], ruleSet.lookups),
    ...grant("audit", CONTROLLER, ["list"], matched),
    ...grant("probe", CONTROLLER, ["create"], matched, PROBE_NAMESPACE),
  ]);
}

const rulesOf = ({ paths }: RuleSet) => [...paths.values()].flatMap(({ rules }) => rules);

/** One role for each kind, so that a later Config never takes a right from the replicas that still run an earlier one. */
function grant(purpose: string, account: string, verbs: string[], kinds: Resource<KubeObject>[], namespace?: string) {
  const apiGroup = "rbac.authorization.k8s.io";
  const kind = namespace ? "Role" : "ClusterRole";
  return kinds.flatMap(({ group, plural }) => {
    const name = `gatehouse-dev:${purpose}:${group}:${plural}`;
    const common = { apiVersion: `${apiGroup}/v1`, metadata: { name, namespace } };
    const subjects = [{ kind: "ServiceAccount", name: account, namespace: SYSTEM_NAMESPACE }];
    return [
      { ...common, kind, rules: [{ apiGroups: [group], resources: [plural], verbs }] },
      { ...common, kind: `${kind}Binding`, roleRef: { apiGroup, kind, name }, subjects },
    ];
  });
}

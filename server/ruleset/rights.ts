import { isAudited } from "../audit/judge.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import { kinds } from "../kube/kinds.ts";
import { distinctKinds, type KubeObject, type Resource } from "../kube/object.ts";
import { groupBy } from "../support/collections.ts";
import type { RuleSet } from "./rule-set.ts";

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

/** The least rights that the modules and the library's rules need, beyond those of every installation. */
export interface Rights {
  /** For the replicas. */
  lookups: PolicyRule[];
  /** For the controller and the gate, in the probe namespace. */
  probes: PolicyRule[];
  /** The same for cluster-scoped kinds, which a Role cannot grant. */
  clusterProbes: PolicyRule[];
  /** For the controller. */
  audits: PolicyRule[];
}

export function rightsOf(ruleSet: Pick<RuleSet, "rules">): Rights {
  const rules = ruleSet.rules.filter(({ needsRights }) => needsRights);
  const cached = rules.flatMap(({ lookups, templatePath }) =>
    templatePath?.length ? [...lookups, kinds.LimitRange] : lookups,
  );
  const probed = rules.filter(canBeDryRun).map(({ resource }) => resource);
  return {
    lookups: [
      ...grant(["get", "list", "watch"], cached),
      ...grant(
        ["list"],
        rules.flatMap(({ liveLookups }) => liveLookups),
      ),
    ],
    probes: grant(
      ["create"],
      probed.filter(({ namespaced }) => namespaced),
    ),
    clusterProbes: grant(
      ["create"],
      probed.filter(({ namespaced }) => !namespaced),
    ),
    audits: grant(
      ["list"],
      rules.filter(isAudited).map(({ resource }) => resource),
    ),
  };
}

/** The API server lets nobody create a role or a binding, even as a dry run, that grants more than they hold. */
function canBeDryRun({ probe, subresource, resource }: RuleDescription): boolean {
  return probe.operation === "CREATE" && !subresource && resource.group !== "rbac.authorization.k8s.io";
}

function grant(verbs: string[], granted: readonly Resource<KubeObject>[]): PolicyRule[] {
  const byGroup = groupBy(distinctKinds(granted), ({ group }) => group);
  return [...byGroup.keys()].toSorted().map((group) => ({
    apiGroups: [group],
    resources: (byGroup.get(group) ?? []).map(({ plural }) => plural).toSorted(),
    verbs,
  }));
}

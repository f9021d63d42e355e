import { isAudited } from "../audit/judge.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import { kinds } from "../kube/kinds.ts";
import { distinctKinds } from "../kube/object.ts";
import { distinctLookups, isOfKind, type Lookup } from "../rules/lookups.ts";
import { groupBy } from "../support/collections.ts";
import type { RuleSet } from "./rule-set.ts";

export interface PolicyRule {
  /** Only for lookups. It is no field of RBAC's: the rule goes into a Role there. */
  namespace?: string;
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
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
  if (probe.isPlaceholder) return false;
  return probe.operation === "CREATE" && !subresource && resource.group !== "rbac.authorization.k8s.io";
}

function grant(verbs: string[], granted: readonly Lookup[]): PolicyRule[] {
  const whole = distinctKinds(granted.filter((lookup) => !isNarrowed(lookup)));
  const narrowed = granted.filter((lookup) => !whole.some((kind) => isOfKind(lookup, kind)));
  const byGroup = groupBy(whole, ({ group }) => group);
  return [
    ...[...byGroup.keys()].toSorted().map((group) => ({
      apiGroups: [group],
      resources: (byGroup.get(group) ?? []).map(({ plural }) => plural).toSorted(),
      verbs,
    })),
    ...distinctLookups(narrowed).map((lookup) => rightTo(verbs, lookup)),
  ];
}

/** RBAC knows nothing of labels. */
const isNarrowed = ({ scope }: Lookup) => Boolean(scope?.namespace ?? scope?.name);

export function rightTo(verbs: string[], lookup: Pick<Lookup, "group" | "plural" | "scope">): PolicyRule {
  const { namespace, name } = lookup.scope ?? {};
  return {
    ...(namespace && { namespace }),
    apiGroups: [lookup.group],
    resources: [lookup.plural],
    ...(name && { resourceNames: [name] }),
    verbs,
  };
}

function withoutNamespace(right: PolicyRule): PolicyRule {
  const { namespace: _, ...rule } = right;
  return rule;
}

/** The rules of each role. The key is undefined for the ClusterRole. */
export function byNamespace(rights: readonly PolicyRule[]): [string | undefined, PolicyRule[]][] {
  return [...groupBy(rights, ({ namespace = "" }) => namespace)].map(([namespace, rules]) => [
    namespace || undefined,
    rules.map(withoutNamespace),
  ]);
}

import type { Installation } from "../config/installation.ts";
import type { RawObject } from "../kube/object.ts";
import { byNamespace, type PolicyRule, type Rights } from "../ruleset/rights.ts";

const RBAC = "rbac.authorization.k8s.io";

/** The roles and bindings that give an installation's accounts these rights. */
export function rbacFor(rights: Rights, installation: Installation): RawObject[] {
  const { webhook, controller, probeNamespace } = installation;
  const probers = [controller, `${installation.name}-gate`];

  function grant(purpose: string, rules: PolicyRule[], accounts: string[], namespace?: string): RawObject[] {
    if (rules.length === 0) return [];
    const name = `${installation.name}-rules-${purpose}`;
    const [apiVersion, kind, metadata] = [`${RBAC}/v1`, namespace ? "Role" : "ClusterRole", { name, namespace }];
    const subjects = accounts.map((account) => ({
      kind: "ServiceAccount",
      name: account,
      namespace: installation.namespace,
    }));
    return [
      { apiVersion, kind, metadata, rules },
      { apiVersion, kind: `${kind}Binding`, metadata, roleRef: { apiGroup: RBAC, kind, name }, subjects },
    ];
  }

  return [
    ...byNamespace(rights.lookups).flatMap(([namespace, rules]) => grant("lookups", rules, [webhook], namespace)),
    ...grant("audit", rights.audits, [controller]),
    ...grant("probe", rights.probes, probers, probeNamespace),
    ...grant("probe", rights.clusterProbes, probers),
  ];
}

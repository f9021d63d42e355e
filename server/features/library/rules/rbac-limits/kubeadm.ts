// What kubeadm creates again on each upgrade, which stops if either is refused. Each is known by all that it grants.
import type { k8s } from "../../../../api.ts";

export type Binding = Partial<k8s.V1ClusterRoleBinding>;

/** A Role in kube-public, and its binding. Through them a node that is joining finds the cluster before it signs in. */
export const CLUSTER_INFO = "kubeadm:bootstrap-signer-clusterinfo";

const ADMINS = "kubeadm:cluster-admins";

const BINDINGS = [
  { name: CLUSTER_INFO, namespace: "kube-public", role: `Role ${CLUSTER_INFO}`, subject: "User system:anonymous" },
  { name: ADMINS, namespace: "", role: "ClusterRole cluster-admin", subject: `Group ${ADMINS}` },
];

export function isKubeadmBinding({ metadata, roleRef, subjects }: Binding, where: string): boolean {
  const [only] = subjects?.length === 1 ? subjects : [];
  return BINDINGS.some(
    ({ name, namespace, role, subject }) =>
      metadata?.name === name &&
      where === namespace &&
      `${roleRef?.kind} ${roleRef?.name}` === role &&
      `${only?.kind} ${only?.name}` === subject,
  );
}

export const isClusterInfoRole = ({ metadata }: k8s.V1ClusterRole, namespace: string) =>
  namespace === "kube-public" && metadata?.name === CLUSTER_INFO;

export const READS_CLUSTER_INFO: k8s.V1PolicyRule = {
  apiGroups: [""],
  resources: ["configmaps"],
  resourceNames: ["cluster-info"],
  verbs: ["get"],
};

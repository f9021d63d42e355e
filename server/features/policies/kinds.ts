// The kinds of policy. This file loads no policy code, so that anything may import it.
import { resource, splitApiVersion, type KubeObject } from "../../kube/object.ts";

const KYVERNO = "policies.kyverno.io/v1";
const KUBERNETES = "admissionregistration.k8s.io/v1";

const sinceAlpha = { olderVersions: ["v1beta1", "v1alpha1"] };
const sinceBeta = { olderVersions: ["v1beta1"] };
const clusterWide = { ...sinceAlpha, clusterScoped: true };

export const VALIDATING_POLICIES = resource(KYVERNO, "ValidatingPolicy", clusterWide);
export const MUTATING_POLICIES = resource(KYVERNO, "MutatingPolicy", clusterWide);
export const NAMESPACED_VALIDATING_POLICIES = resource(KYVERNO, "NamespacedValidatingPolicy", sinceBeta);
export const NAMESPACED_MUTATING_POLICIES = resource(KYVERNO, "NamespacedMutatingPolicy", sinceBeta);
export const GENERATING_POLICIES = resource(KYVERNO, "GeneratingPolicy", clusterWide);
export const DELETING_POLICIES = resource(KYVERNO, "DeletingPolicy", clusterWide);
export const NAMESPACED_GENERATING_POLICIES = resource(KYVERNO, "NamespacedGeneratingPolicy", sinceBeta);
export const NAMESPACED_DELETING_POLICIES = resource(KYVERNO, "NamespacedDeletingPolicy", sinceBeta);
export const IMAGE_VALIDATING_POLICIES = resource(KYVERNO, "ImageValidatingPolicy", clusterWide);
export const NAMESPACED_IMAGE_VALIDATING_POLICIES = resource(KYVERNO, "NamespacedImageValidatingPolicy", sinceBeta);
export const POLICY_EXCEPTIONS = resource(KYVERNO, "PolicyException", sinceAlpha);

// Kyverno's classic language.
const classic = { olderVersions: ["v2beta1"] };
export const CLUSTER_POLICIES = resource("kyverno.io/v1", "ClusterPolicy", { ...classic, clusterScoped: true });
export const NAMESPACED_POLICIES = resource("kyverno.io/v1", "Policy", classic);
export const CLUSTER_CLEANUP_POLICIES = resource("kyverno.io/v2", "ClusterCleanupPolicy", {
  ...classic,
  clusterScoped: true,
});
export const CLEANUP_POLICIES = resource("kyverno.io/v2", "CleanupPolicy", classic);
export const CLASSIC_EXCEPTIONS = resource("kyverno.io/v2", "PolicyException", classic);
export const GLOBAL_ENTRIES = resource("kyverno.io/v2", "GlobalContextEntry", {
  olderVersions: ["v2beta1", "v2alpha1"],
  clusterScoped: true,
});

export const isClassic = ({ kind }: { kind?: string }) =>
  kind === CLUSTER_POLICIES.kind || kind === NAMESPACED_POLICIES.kind;

export const EXCEPTION_KINDS = [POLICY_EXCEPTIONS, CLASSIC_EXCEPTIONS];

/** It lists the workloads that a classic policy's rules for Pods also judge. */
export const AUTOGEN_ANNOTATION = "pod-policies.kyverno.io/autogen-controllers";

/** Those that Gatehouse enforces in a cluster. */
export const POLICY_KINDS = [
  VALIDATING_POLICIES,
  MUTATING_POLICIES,
  NAMESPACED_VALIDATING_POLICIES,
  NAMESPACED_MUTATING_POLICIES,
  IMAGE_VALIDATING_POLICIES,
  NAMESPACED_IMAGE_VALIDATING_POLICIES,
  CLUSTER_POLICIES,
  NAMESPACED_POLICIES,
  GENERATING_POLICIES,
  DELETING_POLICIES,
  NAMESPACED_GENERATING_POLICIES,
  NAMESPACED_DELETING_POLICIES,
  CLUSTER_CLEANUP_POLICIES,
  CLEANUP_POLICIES,
];

// The API server enforces these, so Gatehouse runs them only offline and in audits.
export const VALIDATING_ADMISSION_POLICIES = resource(KUBERNETES, "ValidatingAdmissionPolicy", clusterWide);
export const VALIDATING_BINDINGS = resource(KUBERNETES, "ValidatingAdmissionPolicyBinding", clusterWide);
export const MUTATING_ADMISSION_POLICIES = resource(KUBERNETES, "MutatingAdmissionPolicy", clusterWide);
export const MUTATING_BINDINGS = resource(KUBERNETES, "MutatingAdmissionPolicyBinding", clusterWide);

export const isKubernetesOwn = ({ kind }: { kind?: string }) =>
  kind === VALIDATING_ADMISSION_POLICIES.kind || kind === MUTATING_ADMISSION_POLICIES.kind;

/** Whether it is meant as a policy, of a kind that Gatehouse runs or not. */
export function isPolicy({ apiVersion = "", kind = "" }: KubeObject): boolean {
  const { group } = splitApiVersion(apiVersion);
  return /^((\w+\.)?kyverno\.io|admissionregistration\.k8s\.io)$/.test(group) && kind.endsWith("Policy");
}

# The kinds of policy. Leave this component out where Kyverno's CRDs are installed: Gatehouse uses those as they are.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - validatingpolicies.yaml
  - mutatingpolicies.yaml
  - namespacedvalidatingpolicies.yaml
  - namespacedmutatingpolicies.yaml
  - imagevalidatingpolicies.yaml
  - namespacedimagevalidatingpolicies.yaml
  - generatingpolicies.yaml
  - deletingpolicies.yaml
  - namespacedgeneratingpolicies.yaml
  - namespaceddeletingpolicies.yaml
  - cleanuppolicies.yaml
  - clustercleanuppolicies.yaml
  - policyexceptions.yaml
  - clusterpolicies.yaml
  - policies.yaml
  - classicpolicyexceptions.yaml
  - globalcontextentries.yaml

# They outlive an uninstall or a prune, as the base's CRDs do.
patches:
  - target: { kind: CustomResourceDefinition, name: ".+[.]kyverno[.]io" }
    patch: |
      apiVersion: any
      kind: any
      metadata:
        name: any
        labels: { gatehouse.dev/keep: "true" }
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled

# The kinds that audits report in. Leave this component out where Kyverno or another tool has installed them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - policyreports.yaml
  - clusterpolicyreports.yaml

# They outlive an uninstall or a prune, as the base's CRDs do.
patches:
  - target: { kind: CustomResourceDefinition, name: ".+[.]wgpolicyk8s[.]io" }
    patch: |
      apiVersion: any
      kind: any
      metadata:
        name: any
        labels: { gatehouse.dev/keep: "true" }
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled

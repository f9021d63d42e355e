apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# The webhook configurations come first, so that `kubectl delete -k` stops the calls before it stops the replicas.
# Kustomize reads sortOptions only from the overlay that it is building: repeat it in yours.
sortOptions:
  order: fifo

resources:
  - webhook-configurations.yaml
  - probe-policy.yaml
  - keep-crds.yaml
  - crds/ruleexceptions.yaml
  - crds/domains.yaml
  - crds/domainclaims.yaml
  - crds/roles.yaml
  - priority-class.yaml
  - flow-control.yaml
  - namespaces.yaml
  - rbac-webhook.yaml
  - rbac-controller.yaml
  - rbac-gate.yaml
  - rbac-probe.yaml
  - service.yaml
  - disruption-budget.yaml
  - webhook.yaml
  - controller.yaml

# What outlives an uninstall or a prune: the CRDs, and the policy that guards them.
patches:
  - target: { name: "(.+[.]gatehouse[.]dev|gatehouse-keep-crds)" }
    patch: |
      apiVersion: any
      kind: any
      metadata:
        name: any
        labels: { gatehouse.dev/keep: "true" }
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled

# Mounted at /etc/gatehouse. Its name ends in a hash of its content, so a change rolls the pods.
# It cannot be named `gatehouse`: kustomize would add the hash to that name in the RBAC for the webhook configurations.
configMapGenerator:
  - name: gatehouse-config
    namespace: gatehouse-system
    files:
      - config.yaml
    options:
      annotations:
        # The old pods need the old ConfigMap until the rollout ends, and a stalled rollout never does.
        argocd.argoproj.io/sync-options: PruneLast=true
        kustomize.toolkit.fluxcd.io/prune: disabled
        # Flux's postBuild would take a module's template literals for variables, and empty them.
        kustomize.toolkit.fluxcd.io/substitute: disabled

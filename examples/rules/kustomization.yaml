# Gatehouse with three more rules, and no image of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

sortOptions:
  order: fifo

resources:
  - ../../overlays/base
  - rbac.yaml

configMapGenerator:
  - name: gatehouse-config
    namespace: gatehouse-system
    behavior: merge
    files:
      - config.yaml
      - required-labels.ts
      - allowed-registries.ts
      - default-requests.ts

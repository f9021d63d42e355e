apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

sortOptions:
  order: fifo

resources:
  - ../base

images:
  - { name: gatehouse, newTag: e2e }

replicas:
  - { name: gatehouse-webhook, count: 2 }
  - { name: gatehouse-controller, count: 2 }

configMapGenerator:
  - name: gatehouse-config
    namespace: gatehouse-system
    behavior: merge
    files:
      - config.yaml

patches:
  # The suite stops and kills processes through `kubectl exec`, and process 1 ignores signals from its own container.
  - target: { kind: Deployment }
    patch: |
      - { op: add, path: /spec/template/spec/shareProcessNamespace, value: true }

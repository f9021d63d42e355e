# One of each, for a laptop's cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

sortOptions:
  order: fifo

resources:
  - ../base

images:
  - { name: gatehouse, newTag: dev }

replicas:
  - { name: gatehouse-webhook, count: 1 }
  - { name: gatehouse-controller, count: 1 }

patches:
  - target: { kind: Deployment }
    patch: |
      - { op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m }

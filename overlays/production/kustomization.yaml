apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

sortOptions:
  order: fifo

resources:
  - ../base
  - gate-job.yaml

images:
  - { name: gatehouse, newTag: 0.3.0 }

replicas:
  - { name: gatehouse-webhook, count: 3 }
  - { name: gatehouse-controller, count: 2 }

configMapGenerator:
  - name: gatehouse-config
    namespace: gatehouse-system
    behavior: merge
    files:
      - config.yaml
    # Nothing reads this key. It puts the image into the ConfigMap's hash: see rerun-gate.yaml.
    literals:
      - image=gatehouse

configurations:
  - rerun-gate.yaml

patches:
  - target: { kind: Deployment, name: gatehouse-webhook }
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: 500m, memory: 256Mi }
          limits: { memory: 512Mi }
  - target: { kind: Deployment, name: gatehouse-controller }
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: 100m, memory: 448Mi }
          limits: { memory: 1Gi }

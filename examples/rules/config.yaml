apiVersion: gatehouse.dev/v1alpha1
kind: Config
modules:
  - required-labels.ts
  - allowed-registries.ts
  - default-requests.ts
rules:
  required-labels:
    labels: [team]
  allowed-registries:
    registries: [registry.example.com, registry.k8s.io]

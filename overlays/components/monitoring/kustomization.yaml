apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - pod-monitor.yaml
  - alerts.yaml

# Grafana's sidecar loads ConfigMaps with this label.
configMapGenerator:
  - name: gatehouse-dashboard
    namespace: gatehouse-system
    files:
      - gatehouse.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels: { grafana_dashboard: "1" }

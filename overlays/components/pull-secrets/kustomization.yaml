# Lets the replicas get any Secret by its name. Also set `signatures: {pullSecrets: true}` in your Config.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml

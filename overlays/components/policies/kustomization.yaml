# The rights that policies need. Also set `policies: {enabled: true}` in your Config, and add the component policy-crds
# unless Kyverno's CRDs are installed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml

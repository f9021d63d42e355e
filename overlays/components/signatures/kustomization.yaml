# The rights that `signed-images` needs, and policies that verify or read images.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml

# cert-manager writes the serving certificate. Also set `certificates: {issuer: External}` in your Config.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - certificates.yaml

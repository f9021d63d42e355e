apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/component: webhook
  # With minAvailable, or with the default policy for unready pods, one broken replica would block a drain for good.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow

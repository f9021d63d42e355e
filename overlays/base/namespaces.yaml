apiVersion: v1
kind: Namespace
metadata:
  name: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Probes are dry runs in this namespace. Nothing is stored here.
apiVersion: v1
kind: Namespace
metadata:
  name: gatehouse-probe
  labels:
    app.kubernetes.io/name: gatehouse
    pod-security.kubernetes.io/enforce: baseline

# Both are empty on purpose. The controller adds an entry once every ready replica has answered its probe.
# It cannot create these objects, so deleting them is final, and applying them again leaves the entries alone.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gatehouse
  labels:
    app.kubernetes.io/name: gatehouse
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gatehouse
  labels:
    app.kubernetes.io/name: gatehouse

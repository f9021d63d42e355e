apiVersion: v1
kind: Service
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/component: webhook
  ports:
    - name: admission
      port: 443
      targetPort: admission

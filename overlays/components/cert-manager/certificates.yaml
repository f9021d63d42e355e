apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: gatehouse-self-signed
  namespace: gatehouse-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: gatehouse-issuer
  namespace: gatehouse-system
spec:
  isCA: true
  commonName: Gatehouse CA
  secretName: gatehouse-issuer
  duration: 87600h # ten years
  # With the same key, a renewed CA still vouches for the leaves that it signed before.
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: gatehouse-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: gatehouse
  namespace: gatehouse-system
spec:
  ca: { secretName: gatehouse-issuer }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
spec:
  secretName: gatehouse-webhook-tls
  dnsNames: [gatehouse-webhook.gatehouse-system.svc]
  usages: [digital signature, server auth]
  duration: 720h # 30 days, like the controller's own leaves
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Always }
  issuerRef: { kind: Issuer, name: gatehouse }

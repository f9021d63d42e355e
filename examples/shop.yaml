# team-a claims shop.example.com and routes it, in one apply.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: gatehouse.dev/v1alpha1
kind: Domain
metadata:
  name: shop
  namespace: team-a
spec:
  domainName: shop.example.com
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
  namespace: team-a
spec:
  parentRefs:
    - name: public
      namespace: gateways
  hostnames:
    - shop.example.com
    - api.shop.example.com
  rules:
    - backendRefs:
        - name: shop
          port: 80

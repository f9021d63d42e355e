# team-b tries to route the hostname that team-a owns (shop.yaml). Gatehouse refuses the route.
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: checkout
  namespace: team-b
spec:
  parentRefs:
    - name: public
      namespace: gateways
  hostnames:
    - shop.example.com
  rules:
    - matches:
        - path:
            value: /checkout
      backendRefs:
        - name: checkout
          port: 80

# team-b claims a name of its own for an Ingress. Gatehouse stores it as blog.example.com, and warns that it did.
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
---
apiVersion: gatehouse.dev/v1alpha1
kind: Domain
metadata:
  name: blog
  namespace: team-b
spec:
  domainName: Blog.Example.COM.
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  namespace: team-b
spec:
  rules:
    - host: blog.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: blog
                port:
                  number: 80

# Whoever can view a namespace sees its Domains, and whoever administers it manages them. Nobody gets DomainClaims
# this way, since they show every tenant's names, nor domains/status, which is the controller's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-domains-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [gatehouse.dev]
    resources: [domains]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-domains-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [gatehouse.dev]
    resources: [domains]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]

apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-signatures-webhook
  namespace: gatehouse-system
rules:
  # The keys and the registries' credentials that rules and policies name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # The record of verified digests.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gatehouse-verified-images]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-signatures-webhook
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-signatures-webhook }
subjects:
  - { kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-signatures-controller
  namespace: gatehouse-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gatehouse-verified-images]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-signatures-controller
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-signatures-controller }
subjects:
  - { kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system }

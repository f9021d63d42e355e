# For `gatehouse gate` in a pod. Its right to send probes is in rbac-probe.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gatehouse-gate
  namespace: gatehouse-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-gate
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  # The addresses of the API servers, each of which is probed.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-gate
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-gate }
subjects:
  - { kind: ServiceAccount, name: gatehouse-gate, namespace: gatehouse-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-gate
  namespace: gatehouse-system
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-gate
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-gate }
subjects:
  - { kind: ServiceAccount, name: gatehouse-gate, namespace: gatehouse-system }
---
# What --webhook-config and --all need besides. It is bound to nobody: see docs/gate.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-gate-any
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list]
  # To tell the kinds that an extension API server serves, which are never dry-run.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get]
  # The API server's count of its calls to each webhook.
  - nonResourceURLs: [/metrics]
    verbs: [get]

# Written by hack/library-rights.ts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-workloads-lookups
rules:
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-workloads-lookups
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-workloads-lookups}
subjects:
  - {kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-workloads-audit
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-workloads-audit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-workloads-audit}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-library-workloads-probe
  namespace: gatehouse-probe
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [create]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-library-workloads-probe
  namespace: gatehouse-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-library-workloads-probe}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
  - {kind: ServiceAccount, name: gatehouse-gate, namespace: gatehouse-system}

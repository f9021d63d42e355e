# Written by hack/library-rights.ts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-long-running-workloads-lookups
rules:
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-long-running-workloads-lookups
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-long-running-workloads-lookups}
subjects:
  - {kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-long-running-workloads-audit
rules:
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-long-running-workloads-audit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-long-running-workloads-audit}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-library-long-running-workloads-probe
  namespace: gatehouse-probe
rules:
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-library-long-running-workloads-probe
  namespace: gatehouse-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-library-long-running-workloads-probe}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
  - {kind: ServiceAccount, name: gatehouse-gate, namespace: gatehouse-system}

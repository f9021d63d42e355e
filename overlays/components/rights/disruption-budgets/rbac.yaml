# Written by hack/library-rights.ts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-disruption-budgets-lookups
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-disruption-budgets-lookups
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-disruption-budgets-lookups}
subjects:
  - {kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-library-disruption-budgets-audit
rules:
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-library-disruption-budgets-audit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-library-disruption-budgets-audit}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-library-disruption-budgets-probe
  namespace: gatehouse-probe
rules:
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-library-disruption-budgets-probe
  namespace: gatehouse-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-library-disruption-budgets-probe}
subjects:
  - {kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system}
  - {kind: ServiceAccount, name: gatehouse-gate, namespace: gatehouse-system}

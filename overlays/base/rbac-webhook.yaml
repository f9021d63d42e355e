# A replica writes nothing, and reads one Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-webhook
rules:
  - apiGroups: [gatehouse.dev]
    resources: [domains, domainclaims]
    verbs: [get, list, watch]
  # Exceptions, and the labels by which they and overrides choose namespaces.
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Read only once an override or an exception names a role.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list, watch]
  # A workload's labels, by which they also choose what its controllers make.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  # To tell whether its rule set is already registered and proved.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [gatehouse]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-webhook
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-webhook }
subjects:
  - { kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gatehouse-webhook-tls]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-webhook }
subjects:
  - { kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system }

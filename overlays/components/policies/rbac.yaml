apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-policies-webhook
rules:
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies
      - mutatingpolicies
      - namespacedvalidatingpolicies
      - imagevalidatingpolicies
      - namespacedimagevalidatingpolicies
      - namespacedmutatingpolicies
      - generatingpolicies
      - deletingpolicies
      - namespacedgeneratingpolicies
      - namespaceddeletingpolicies
      - policyexceptions
    verbs: [list, watch]
  - apiGroups: [kyverno.io]
    resources:
      - clusterpolicies
      - policies
      - policyexceptions
      - cleanuppolicies
      - clustercleanuppolicies
      - globalcontextentries
    verbs: [list, watch]
  # For a user's roles. They are read only while a policy uses them.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [list, watch]
  # Kubernetes' own policies, for audits.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
    verbs: [list, watch]
  # For `authorizer`, and for the rights of a namespaced policy's author. A review is not stored.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-policies-webhook
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-policies-webhook }
subjects:
  - { kind: ServiceAccount, name: gatehouse-webhook, namespace: gatehouse-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-policies-controller
rules:
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies
      - mutatingpolicies
      - namespacedvalidatingpolicies
      - imagevalidatingpolicies
      - namespacedimagevalidatingpolicies
      - namespacedmutatingpolicies
      - generatingpolicies
      - deletingpolicies
      - namespacedgeneratingpolicies
      - namespaceddeletingpolicies
      - policyexceptions
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io]
    resources:
      - clusterpolicies
      - policies
      - policyexceptions
      - cleanuppolicies
      - clustercleanuppolicies
      - globalcontextentries
    verbs: [get, list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies/status
      - mutatingpolicies/status
      - namespacedvalidatingpolicies/status
      - imagevalidatingpolicies/status
      - namespacedimagevalidatingpolicies/status
      - namespacedmutatingpolicies/status
      - generatingpolicies/status
      - deletingpolicies/status
      - namespacedgeneratingpolicies/status
      - namespaceddeletingpolicies/status
    verbs: [patch]
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies/status, policies/status, cleanuppolicies/status, clustercleanuppolicies/status]
    verbs: [patch]
  # Most triggers are Namespaces. The rights to generate, change or delete a kind are yours to add: see docs/generation.md.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Nothing is deleted for the sake of an object that only went with its CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # For a background rule's `authorizer`.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # For the audit of what most policies match.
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
  name: gatehouse-policies-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-policies-controller }
subjects:
  - { kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system }
---
# The controller's records of what each rule has done.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-policies-records
  namespace: gatehouse-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-policies-records
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-policies-records }
subjects:
  - { kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system }

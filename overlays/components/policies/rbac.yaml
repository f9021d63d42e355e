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
      - namespacedmutatingpolicies
      - policyexceptions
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
      - namespacedmutatingpolicies
    verbs: [list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies/status
      - mutatingpolicies/status
      - namespacedvalidatingpolicies/status
      - namespacedmutatingpolicies/status
    verbs: [patch]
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

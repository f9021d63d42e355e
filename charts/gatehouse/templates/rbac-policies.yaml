{{- /* overlays/components/policies/rbac.yaml gives the reason for each right. */}}
{{- $policies := (.Values.config).policies | default dict }}
{{- if or $policies.enabled $policies.files }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "gatehouse.clusterMetadata" (list . "-policies-webhook") | nindent 2 }}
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
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
    verbs: [list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
{{ include "gatehouse.binding" (list . "-policies-webhook" "" "webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "gatehouse.clusterMetadata" (list . "-policies-controller") | nindent 2 }}
rules:
  {{- if and $policies.enabled (ne (toString $policies.mode) "audit") }}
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
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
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
{{ include "gatehouse.binding" (list . "-policies-controller" "" "controller") }}
{{- if and $policies.enabled (ne (toString $policies.mode) "audit") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gatehouse.clusterMetadata" (list . "-policies-records") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
---
{{ include "gatehouse.binding" (list . "-policies-records" .Release.Namespace "controller") }}
{{- end }}
{{- end }}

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
      - namespacedmutatingpolicies
      - policyexceptions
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
      - namespacedmutatingpolicies
    verbs: [list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      - validatingpolicies/status
      - mutatingpolicies/status
      - namespacedvalidatingpolicies/status
      - namespacedmutatingpolicies/status
    verbs: [patch]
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
{{- end }}

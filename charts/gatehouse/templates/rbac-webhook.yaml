{{- /* overlays/base/rbac-webhook.yaml gives the reason for each right. */}}
{{- $name := include "gatehouse.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gatehouse.metadata" (list . "-webhook") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "gatehouse.clusterMetadata" (list . "-webhook") | nindent 2 }}
rules:
  {{- if include "gatehouse.hasDomains" . }}
  - apiGroups: [gatehouse.dev]
    resources: [domains, domainclaims]
    verbs: [get, list, watch]
  {{- end }}
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch]
---
{{ include "gatehouse.binding" (list . "-webhook" "" "webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "gatehouse.metadata" (list . "-webhook") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-webhook-tls]
    verbs: [get, list, watch]
---
{{ include "gatehouse.binding" (list . "-webhook" .Release.Namespace "webhook") }}

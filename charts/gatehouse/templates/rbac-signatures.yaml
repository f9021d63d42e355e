{{- /* overlays/components/signatures/rbac.yaml gives the reason for each right. */}}
{{- $config := include "gatehouse.config" . | fromYaml }}
{{- $record := print (include "gatehouse.name" .) "-verified-images" }}
{{- if or ($config.policies).enabled ($config.policies).files (include "gatehouse.isRuleOn" (list $config "signed-images")) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "gatehouse.metadata" (list . "-signatures-webhook") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $record }}]
    verbs: [list, watch]
---
{{ include "gatehouse.binding" (list . "-signatures-webhook" .Release.Namespace "webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "gatehouse.metadata" (list . "-signatures-controller") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $record }}]
    verbs: [get, update]
---
{{ include "gatehouse.binding" (list . "-signatures-controller" .Release.Namespace "controller") }}
{{- end }}
{{- if ($config.signatures).pullSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "gatehouse.clusterMetadata" (list . "-pull-secrets") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets, serviceaccounts]
    verbs: [get]
---
{{ include "gatehouse.binding" (list . "-pull-secrets" "" "webhook") }}
{{- end }}

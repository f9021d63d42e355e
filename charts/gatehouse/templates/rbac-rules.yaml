{{- $rights := include "gatehouse.rights" . | fromYaml }}
{{- $probeNamespace := print (include "gatehouse.name" .) "-probe" }}
{{- $lookups := list }}
{{- range $namespace, $rules := include "gatehouse.lookups" . | fromJson }}
{{- $lookups = append $lookups (list $rules "-rules-lookups" $namespace "webhook") }}
{{- end }}
{{- range concat $lookups (list
  (list $rights.audits "-rules-audit" "" "controller")
  (list $rights.generation "-rules-generation" "" "controller")
  (list $rights.probes "-rules-probe" $probeNamespace "controller" "gate")
  (list $rights.clusterProbes "-rules-probe" "" "controller" "gate")
) }}
{{- if first . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRole" "Role" (empty (index . 2)) }}
metadata:
  {{- include "gatehouse.clusterMetadata" (list $ (index . 1)) | nindent 2 }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
rules: {{- toYaml (first .) | nindent 2 }}
---
{{ include "gatehouse.binding" (prepend (rest .) $) }}
{{- end }}
{{- end }}

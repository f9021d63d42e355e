{{- /*
An upgrade or a roll-back takes a rule's rights away at once, while the old replicas still run that rule. This role is a
hook that follows the gate, so it has the lookups of the last revision that passed until the next one has.
*/}}
{{- if include "gatehouse.isLive" . }}
{{- range $namespace, $rules := include "gatehouse.lookups" . | fromJson }}
---
{{ include "gatehouse.binding" (list $ "-rules-lookups-proved" $namespace "webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRole" "Role" (empty $namespace) }}
metadata:
  {{- include "gatehouse.clusterMetadata" (list $ "-rules-lookups-proved") | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation
rules: {{ toJson $rules }}
---
# Helm does not delete a hook with its release, but it deletes this one, which takes its place.
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRole" "Role" (empty $namespace) }}
metadata:
  {{- include "gatehouse.clusterMetadata" (list $ "-rules-lookups-proved") | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- end }}

{{/* The CRDs that this release needs, under `ours` or, if something else made them, `others`. */}}
{{- define "gatehouse.crds" -}}
{{- $crds := dict "ours" list "others" list -}}
{{- $plurals := ternary (list "ruleexceptions") (list "ruleexceptions" "domains" "domainclaims") (empty (include "gatehouse.hasDomains" .)) -}}
{{- if and ((.Values.config).policies).enabled .Values.crds.policies }}
{{- $plurals = concat $plurals (list "validatingpolicies" "mutatingpolicies" "namespacedvalidatingpolicies" "namespacedmutatingpolicies" "imagevalidatingpolicies" "namespacedimagevalidatingpolicies" "policyexceptions") }}
{{- $plurals = concat $plurals (list "clusterpolicies" "policies" "classicpolicyexceptions" "globalcontextentries") }}
{{- $plurals = concat $plurals (list "generatingpolicies" "deletingpolicies" "namespacedgeneratingpolicies" "namespaceddeletingpolicies" "cleanuppolicies" "clustercleanuppolicies") }}
{{- end }}
{{- if .Values.crds.reports }}
{{- $plurals = concat $plurals (list "policyreports" "clusterpolicyreports") }}
{{- end }}
{{- range $plurals }}
{{- $name := ($.Files.Get (printf "files/%s.yaml" .) | fromYaml).metadata.name }}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $annotations := ($live.metadata).annotations | default dict }}
{{- $isOurs := and (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $owner := ternary "ours" "others" (or (empty $live) $isOurs) }}
{{- $_ := set $crds $owner (append (get $crds $owner) .) }}
{{- end }}
{{- toYaml $crds -}}
{{- end }}

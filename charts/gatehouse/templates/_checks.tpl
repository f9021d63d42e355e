{{/* No rule applies in the release's namespace, so one that others use must be named as exempt. `helm lint` has none. */}}
{{- define "gatehouse.checkNamespace" -}}
{{- $namespace := .Release.Namespace -}}
{{- $exempt := append ((.Values.config).exemptNamespaces | default list) "kube-system" -}}
{{- $remedy := "Give Gatehouse its own, with --namespace gatehouse-system --create-namespace, or list this one in config.exemptNamespaces." -}}
{{- if and (or .Release.IsInstall .Release.IsUpgrade) (not (has $namespace $exempt)) }}
{{- if has $namespace (list "default" "kube-public" "kube-node-lease") }}
{{- fail (printf "No rule would apply in the namespace %q, which the whole cluster shares. %s" $namespace $remedy) }}
{{- end }}
{{- if .Release.IsInstall }}
{{- range list "apps/v1 Deployment" "apps/v1 StatefulSet" "apps/v1 DaemonSet" "batch/v1 CronJob" "v1 Pod" "v1 Service" "networking.k8s.io/v1 Ingress" }}
{{- $type := splitList " " . }}
{{- range (lookup (first $type) (last $type) $namespace "").items }}
{{- if ne (get (.metadata.labels | default dict) "app.kubernetes.io/name") "gatehouse" }}
{{- fail (printf "No rule would apply in the namespace %q, which holds the %s %q. %s" $namespace (last $type) .metadata.name $remedy) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Refuses a name that no rule has. The chart cannot run modules, and one may compute its rules' names. So beside modules
it refuses only a name that is in none of their texts, and is a slip away from one of Gatehouse's own.
*/}}
{{- define "gatehouse.checkRuleNames" -}}
{{- $config := include "gatehouse.config" . | fromYaml -}}
{{- $known := .Files.Get "rule-names.yaml" | fromYamlArray -}}
{{- $texts := values (.Values.modules | default dict) | join "\n" -}}
{{- $names := keys ($config.rules | default dict) -}}
{{- range $config.overrides }}{{ $names = concat $names .rules }}{{ end -}}
{{- range $item := $names }}
{{- $name := first (splitList "/" $item) }}
{{- $isKnown := or (contains $name $texts) (contains ":" $name) }}
{{- $hint := "" }}
{{- range $rule := $known }}
{{- if regexMatch (printf "^%s$" (regexQuoteMeta $name | replace "\\*" ".*")) $rule }}{{ $isKnown = true }}{{ end }}
{{- range until (int (sub (len $rule) 1)) }}
{{- $slip := printf "^%s.{1,3}%s$" (substr 0 . $rule) (substr (int (add . 2)) (len $rule) $rule) }}
{{- if regexMatch $slip $name }}{{ $hint = printf " Did you mean %q?" $rule }}{{ end }}
{{- end }}
{{- end }}
{{- if and (not $isKnown) (or $hint (not $config.modules)) }}
{{- fail (printf "config names the rule %q, and there is no such rule.%s" $name $hint) }}
{{- end }}
{{- end }}
{{- end }}

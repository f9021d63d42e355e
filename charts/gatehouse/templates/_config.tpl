{{/* The Config as the pods read it. */}}
{{- define "gatehouse.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- include "gatehouse.dropNulls" (list $config (.Files.Get "rule-names.yaml" | fromYamlArray)) -}}
{{- $_ := merge $config (dict "apiVersion" "gatehouse.dev/v1alpha1" "kind" "Config") -}}

{{- $installation := dict "name" (include "gatehouse.name" .) "namespace" .Release.Namespace -}}
{{- range $field, $value := $config.installation }}
{{- if ne (toString $value) (get $installation $field) }}
{{- fail (printf "config.installation.%s is %q, but this release's is %q. Remove it: the chart sets it." $field (toString $value) (get $installation $field)) }}
{{- end }}
{{- end }}
{{- $_ = set $config "installation" $installation -}}

{{- if and .Values.modules (not (hasKey $config "modules")) }}
{{- $_ = set $config "modules" (keys .Values.modules | sortAlpha) }}
{{- end }}

{{- if .Values.certManager.enabled }}
{{- $_ = set $config "certificates" (set ($config.certificates | default dict) "issuer" "External") }}
{{- end }}

{{- /* Helm reads YAML 1.1, in which `mode: off` means false. */ -}}
{{- range concat (values ($config.rules | default dict)) ($config.overrides | default list) }}
{{- if and (kindIs "map" .) (eq (toString .mode) "false") }}{{ $_ = set . "mode" "off" }}{{ end }}
{{- end }}
{{- toYaml $config -}}
{{- end }}

{{/*
In Helm, null takes a value out, but Helm itself does that only for the chart's defaults. Takes a part of the Config,
and the names of Gatehouse's own rules. A module's options are its own affair, and stay as they are.
*/}}
{{- define "gatehouse.dropNulls" -}}
{{- $map := index . 0 -}}
{{- $known := index . 1 -}}
{{- range $key, $value := $map }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $map $key }}
{{- else if and (kindIs "map" $value) (eq $key "rules") }}
{{- range $name, $settings := $value }}
{{- if kindIs "invalid" $settings }}{{ $_ := unset $value $name }}
{{- else if and (kindIs "map" $settings) (has $name $known) }}{{ include "gatehouse.dropNulls" (list $settings $known) }}
{{- end }}
{{- end }}
{{- else if kindIs "map" $value }}{{ include "gatehouse.dropNulls" (list $value $known) }}
{{- end }}
{{- end }}
{{- end }}

{{/* It ends in a hash of the content, so a change rolls the pods, and an old pod that restarts gets its old Config. */}}
{{- define "gatehouse.configMapName" -}}
{{- $hash := list (include "gatehouse.config" .) .Values.modules | toJson | sha256sum | trunc 10 -}}
{{- printf "%s-config-%s" (include "gatehouse.name" .) $hash -}}
{{- end }}

{{/* Not empty unless the Config leaves hostnames out. */}}
{{- define "gatehouse.hasDomains" -}}
{{- if ne (toString ((.Values.config).domains).enabled) "false" }}true{{ end -}}
{{- end }}

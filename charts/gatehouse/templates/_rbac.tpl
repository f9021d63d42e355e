{{/* Binds a role to service accounts. Takes the root, what follows the installation's name in the role's, the role's namespace or "", and components. */}}
{{- define "gatehouse.binding" -}}
{{- $root := index . 0 -}}
{{- $name := include "gatehouse.name" $root -}}
{{- $kind := ternary "ClusterRole" "Role" (empty (index . 2)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "gatehouse.clusterMetadata" (slice . 0 2) | nindent 2 }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}{{ index . 1 }} }
subjects:
  {{- range slice . 3 }}
  - { kind: ServiceAccount, name: {{ $name }}-{{ . }}, namespace: {{ quote $root.Release.Namespace }} }
  {{- end }}
{{- end }}

{{/* Not empty if an opt-in rule is on anywhere, as server/ruleset/activate.ts decides. Takes the Config and a name. */}}
{{- define "gatehouse.isRuleOn" -}}
{{- $config := index . 0 -}}
{{- $name := index . 1 -}}
{{- $isNamed := hasKey ($config.rules | default dict) $name -}}
{{- $mode := "off" -}}
{{- if $isNamed }}{{ $mode = (get $config.rules $name | default dict).mode | default "enforce" }}{{ end -}}
{{- $reachable := true -}}
{{- $codesReachable := true -}}
{{- range $config.overrides }}
{{- $applies := false }}
{{- $appliesToCode := false }}
{{- range $item := .rules }}
{{- $pattern := first (splitList "/" $item) }}
{{- if or (eq $pattern $name) (and $isNamed (regexMatch (printf "^%s$" (regexQuoteMeta $pattern | replace "\\*" ".*")) $name)) }}
{{- if eq $pattern $item }}{{ $applies = true }}{{ else }}{{ $appliesToCode = true }}{{ end }}
{{- end }}
{{- end }}
{{- $isNarrow := or $appliesToCode (and $applies (or (.where).containers (.where).images)) }}
{{- if and $codesReachable $isNarrow (ne (toString .mode) "off") }}true{{ end }}
{{- if and $reachable $applies }}
{{- if ne (.mode | default $mode) "off" }}true{{ end }}
{{- $reachable = not (empty .where) }}
{{- $codesReachable = or $reachable (not .mode) }}
{{- end }}
{{- end }}
{{- if and $reachable (ne $mode "off") }}true{{ end -}}
{{- end }}

{{/* The rules for lookups, by the namespace of their Role. Those for the ClusterRole are under "". */}}
{{- define "gatehouse.lookups" -}}
{{- $roles := dict "" list -}}
{{- range (include "gatehouse.rights" . | fromYaml).lookups }}
{{- $namespace := .namespace | default "" }}
{{- $_ := set $roles $namespace (append (get $roles $namespace | default list) (omit . "namespace")) }}
{{- end }}
{{- toJson $roles -}}
{{- end }}

{{/* The values' rights, and those of each library rule that the Config turns on. */}}
{{- define "gatehouse.rights" -}}
{{- $rights := omit (.Values.rights | default dict) "library" -}}
{{- if (.Values.rights).library }}
{{- $config := include "gatehouse.config" . | fromYaml }}
{{- range $rule, $needs := .Files.Get "library-rights.yaml" | fromYaml }}
{{- if include "gatehouse.isRuleOn" (list $config $rule) }}
{{- range $purpose, $rules := $needs }}
{{- $_ := set $rights $purpose (concat (get $rights $purpose | default list) $rules | uniq) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $config.workloads }}
{{- $name := lower .kind }}
{{- $plural := regexReplaceAll "([^aeiou])ys$" (print $name (ternary "es" "s" (regexMatch "(s|x|ch|sh)$" $name))) "${1}ies" }}
{{- $rule := dict "apiGroups" (list (dir .apiVersion)) "resources" (list (.plural | default $plural)) "verbs" (list "list") }}
{{- $_ := set $rights "audits" (append ($rights.audits | default list) $rule | uniq) }}
{{- end }}
{{- end }}
{{- toYaml $rights -}}
{{- end }}

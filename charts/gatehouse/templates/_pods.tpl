{{- define "gatehouse.port" -}}
{{- $port := int .Values.webhook.port | default (ternary 9443 10250 .Values.webhook.hostNetwork) -}}
{{- if and .Values.webhook.hostNetwork (eq $port 10250) -}}
{{- fail "With webhook.hostNetwork, port 10250 is the kubelet's. Set webhook.port to another, such as 9443." -}}
{{- end -}}
{{- if eq $port (int .Values.webhook.metricsPort) -}}
{{- fail (printf "webhook.port and webhook.metricsPort are both %d. Change one." $port) -}}
{{- end -}}
{{- $port -}}
{{- end }}

{{/* Each of the following takes the root and a component: webhook, controller or gate. */}}

{{- define "gatehouse.podMetadata" -}}
{{- $values := get (index . 0).Values (index . 1) -}}
labels: {{- include "gatehouse.labels" (append . $values.podLabels) | nindent 2 }}
{{- with $values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every pod's spec has. */}}
{{- define "gatehouse.pod" -}}
{{- $root := index . 0 -}}
{{- $values := get $root.Values (index . 1) -}}
enableServiceLinks: false
securityContext: {{- toYaml $root.Values.podSecurityContext | nindent 2 }}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every container has. */}}
{{- define "gatehouse.container" -}}
{{- $root := index . 0 -}}
{{- $image := $root.Values.image -}}
{{- $version := ternary (print "@" $image.digest) (print ":" ($image.tag | default $root.Chart.AppVersion)) (not (empty $image.digest)) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{- toYaml (get $root.Values (index . 1)).resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL, NET_RAW] }
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* What the pods of both Deployments have. overlays/base/webhook.yaml gives the reason for each number. */}}
{{- define "gatehouse.deploymentPod" -}}
{{- $root := index . 0 -}}
{{- $component := index . 1 -}}
{{- $values := get $root.Values $component -}}
{{- $name := include "gatehouse.name" $root -}}
{{ include "gatehouse.pod" . }}
serviceAccountName: {{ $name }}-{{ $component }}
priorityClassName: {{ $root.Values.priorityClassName | default $name | quote }}
tolerations:
  {{- $given := list }}
  {{- range $values.tolerations }}
  {{- $given = append $given .key }}
  - {{ toJson . }}
  {{- end }}
  {{- range list "node.kubernetes.io/unreachable" "node.kubernetes.io/not-ready" }}
  {{- if not (has . $given) }}
  - { key: {{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
  {{- end }}
  {{- end }}
topologySpreadConstraints:
  {{- range $values.topologySpreadConstraints }}
  - {{ toJson . }}
  {{- else }}
  {{- range compact (list "kubernetes.io/hostname" (ternary "topology.kubernetes.io/zone" "" (eq $component "webhook"))) }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "gatehouse.selector" (list $root $component) | nindent 8 }}
    matchLabelKeys: [pod-template-hash]
  {{- end }}
  {{- end }}
volumes:
  - name: config
    configMap: { name: {{ include "gatehouse.configMapName" $root }} }
{{- end }}

{{/* What the containers of both Deployments have. */}}
{{- define "gatehouse.deploymentContainer" -}}
{{ include "gatehouse.container" . }}
startupProbe:
  httpGet: { path: /livez, port: metrics }
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 120
readinessProbe:
  httpGet: { path: /readyz, port: metrics }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 3
livenessProbe:
  httpGet: { path: /livez, port: metrics }
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
volumeMounts:
  - { name: config, mountPath: /etc/gatehouse, readOnly: true }
{{- end }}

{{/* The template of a hook's Job. Takes the root, the component whose account it uses, and the command's arguments. */}}
{{- define "gatehouse.jobTemplate" -}}
{{- $root := index . 0 -}}
{{- $gate := list $root "gate" -}}
metadata: {{- include "gatehouse.podMetadata" $gate | nindent 2 }}
spec:
  {{- include "gatehouse.pod" $gate | nindent 2 }}
  serviceAccountName: {{ include "gatehouse.name" $root }}-{{ index . 1 }}
  restartPolicy: Never
  {{- with $root.Values.gate.tolerations }}
  tolerations: {{- toYaml . | nindent 4 }}
  {{- end }}
  containers:
    - name: {{ index . 2 }}
      args: {{ slice . 2 | toJson }}
      readinessProbe: { exec: { command: [node, --version] }, periodSeconds: 60, timeoutSeconds: 10 }
      {{- with $root.Values.env }}
      env: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include "gatehouse.container" $gate | nindent 6 }}
{{- end }}

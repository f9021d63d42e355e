{{- $webhook := list . "webhook" }}
{{- $values := .Values.webhook }}
{{- $port := include "gatehouse.port" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "gatehouse.metadata" (list . "-webhook" "webhook") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "gatehouse.selector" $webhook | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  minReadySeconds: 2
  template:
    metadata: {{- include "gatehouse.podMetadata" $webhook | nindent 6 }}
    spec:
      {{- include "gatehouse.deploymentPod" $webhook | nindent 6 }}
      terminationGracePeriodSeconds: 35
      {{- if $values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      containers:
        - name: webhook
          args:
            - serve
            - --config
            - /etc/gatehouse/config.yaml
            {{- if ne $port "10250" }}
            - --port={{ $port }}
            {{- end }}
            {{- if ne (int $values.metricsPort) 8080 }}
            - --metrics-port={{ $values.metricsPort }}
            {{- end }}
            {{- if $values.hostNetwork }}
            - --name=$(POD_NAME)
            {{- end }}
          env:
            {{- $given := list }}
            {{- range .Values.env }}
            {{- $given = append $given .name }}
            - {{ toJson . }}
            {{- end }}
            {{- if not (has "NODE_OPTIONS" $given) }}
            - { name: NODE_OPTIONS, value: --max-semi-space-size=4 }
            {{- end }}
            {{- if not (has "MALLOC_ARENA_MAX" $given) }}
            - { name: MALLOC_ARENA_MAX, value: "1" }
            {{- end }}
            {{- if $values.hostNetwork }}
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            {{- end }}
          ports:
            - { name: admission, containerPort: {{ $port }} }
            - { name: metrics, containerPort: {{ $values.metricsPort }} }
          {{- include "gatehouse.deploymentContainer" $webhook | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "gatehouse.metadata" (list . "-webhook" "webhook") | nindent 2 }}
spec:
  selector: {{- include "gatehouse.selector" $webhook | nindent 4 }}
  ports:
    - { name: admission, port: 443, targetPort: admission }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "gatehouse.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "gatehouse.selector" $webhook | nindent 6 }}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow

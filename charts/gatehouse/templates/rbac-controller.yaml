{{- /* overlays/base/rbac-controller.yaml gives the reason for each right. */}}
{{- $name := include "gatehouse.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gatehouse.metadata" (list . "-controller") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "gatehouse.clusterMetadata" (list . "-controller") | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ quote $name }}]
    verbs: [get, list, watch, patch]
  {{- if include "gatehouse.hasDomains" . }}
  - apiGroups: [gatehouse.dev]
    resources: [domains]
    verbs: [get, list, watch, patch]
  - apiGroups: [gatehouse.dev]
    resources: [domains/status]
    verbs: [update, patch]
  - apiGroups: [gatehouse.dev]
    resources: [domainclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.x-k8s.io]
    resources: [xlistenersets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions]
    verbs: [list, watch]
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions/status]
    verbs: [patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, create, update, patch, delete]
---
{{ include "gatehouse.binding" (list . "-controller" "" "controller") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "gatehouse.metadata" (list . "-controller") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}-controller]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-ca, {{ $name }}-webhook-tls]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [services, pods]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
---
{{ include "gatehouse.binding" (list . "-controller" .Release.Namespace "controller") }}

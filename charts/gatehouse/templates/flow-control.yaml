{{- /* overlays/base/flow-control.yaml gives the reasons. */}}
{{- $name := include "gatehouse.name" . }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {{- include "gatehouse.clusterMetadata" (list . "-webhook") | nindent 2 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: { queues: 64, handSize: 6, queueLengthLimit: 50 }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{- include "gatehouse.clusterMetadata" (list . "-webhook") | nindent 2 }}
spec:
  priorityLevelConfiguration: { name: {{ $name }}-webhook }
  matchingPrecedence: 700
  distinguisherMethod: { type: ByNamespace }
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: { name: {{ $name }}-webhook, namespace: {{ quote .Release.Namespace }} }
      resourceRules:
        - { verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true }
      nonResourceRules:
        - { verbs: ["*"], nonResourceURLs: ["*"] }

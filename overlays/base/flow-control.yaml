# A write keeps its seat in its priority level while it waits for a replica. If the replica's live reads shared that
# level, as service accounts' requests do by default, they would queue behind the writes that wait for them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: gatehouse-webhook
spec:
  type: Limited
  limited:
    # 45 of an API server's default 600 seats. None is lent, since a lent seat takes up to 10 s to come back.
    nominalConcurrencyShares: 20
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: { queues: 64, handSize: 6, queueLengthLimit: 50 }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: gatehouse-webhook
spec:
  priorityLevelConfiguration: { name: gatehouse-webhook }
  # Ahead of Kubernetes' schemas for service accounts: 900 in kube-system, and 9000 elsewhere.
  matchingPrecedence: 700
  # The reads that one tenant causes do not hold up another's.
  distinguisherMethod: { type: ByNamespace }
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: { name: gatehouse-webhook, namespace: gatehouse-system }
      resourceRules:
        - { verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true }
      nonResourceRules:
        - { verbs: ["*"], nonResourceURLs: ["*"] }

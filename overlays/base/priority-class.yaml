# Not system-cluster-critical, which GKE reserves by quota for its own namespaces.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: gatehouse
value: 1000000000 # the highest that a class outside the system's may have
description: Writes to the cluster wait on these pods, so they are scheduled first and evicted last.

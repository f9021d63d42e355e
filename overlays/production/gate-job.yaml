apiVersion: batch/v1
kind: Job
metadata:
  name: gatehouse-config # gains the ConfigMap's hash: see rerun-gate.yaml
  namespace: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/component: gate
  annotations:
    # A Sync hook in a later wave holds back the waves after it, which a PostSync hook would not.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  # The gate does its own waiting, so its failure is final. An eviction is not its failure.
  backoffLimit: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
  # Twice the gate's timeout. It ends a Job whose image cannot be pulled.
  activeDeadlineSeconds: 600
  # There is no ttlSecondsAfterFinished: Flux would make the Job again each time that it expired.
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/component: gate
    spec:
      serviceAccountName: gatehouse-gate
      restartPolicy: Never
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gate
          image: gatehouse
          args: [gate, --timeout, 5m, --namespace, gatehouse-system]
          # Nothing waits for it, but a common policy refuses a Pod that has no probe.
          readinessProbe: { exec: { command: [node, --version] }, periodSeconds: 60, timeoutSeconds: 10 }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL, NET_RAW] }
          terminationMessagePolicy: FallbackToLogsOnError

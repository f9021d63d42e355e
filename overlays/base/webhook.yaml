apiVersion: apps/v1
kind: Deployment
metadata:
  name: gatehouse-webhook
  namespace: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/component: webhook
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  # Time for every node's proxy to learn of a new replica before an old one is told to go.
  minReadySeconds: 2
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/component: webhook
    spec:
      serviceAccountName: gatehouse-webhook
      priorityClassName: gatehouse
      # The drain's ceiling of 25 s, and 10 s for the calls that are still running then.
      terminationGracePeriodSeconds: 35
      enableServiceLinks: false
      # Kubernetes marks a lost node after 50 s, and by default waits five more minutes, in which the disruption budget
      # blocks every drain. This rides out a kubelet's restart, and leaves a successor 50 s of two minutes to start.
      tolerations:
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
      # Preferences, not demands: a replica on the same node is better than one that cannot be scheduled.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gatehouse
              app.kubernetes.io/component: webhook
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gatehouse
              app.kubernetes.io/component: webhook
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: webhook
          image: gatehouse
          args: [serve, --config, /etc/gatehouse/config.yaml]
          env:
            # A review's objects die young. A larger young generation costs 12 MiB, for little speed.
            - { name: NODE_OPTIONS, value: --max-semi-space-size=4 }
            # Otherwise each of V8's threads keeps what its largest compilation took, about 10 MiB in all.
            - { name: MALLOC_ARENA_MAX, value: "1" }
          ports:
            - { name: admission, containerPort: 10250 }
            - { name: metrics, containerPort: 8080 }
          # Two minutes to load on a crowded node.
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
          # A minute of silence. Restarting a replica that is only starved adds to the load on the others.
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          # No CPU limit: throttling turns a burst of writes into timeouts.
          resources:
            requests: { cpu: 250m, memory: 160Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # ALL takes in NET_RAW, but a common policy looks for that name.
            capabilities: { drop: [ALL, NET_RAW] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: config, mountPath: /etc/gatehouse, readOnly: true }
      volumes:
        - name: config
          configMap: { name: gatehouse-config }

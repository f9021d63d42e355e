apiVersion: apps/v1
kind: Deployment
metadata:
  name: gatehouse-controller
  namespace: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
    app.kubernetes.io/component: controller
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: gatehouse
      app.kubernetes.io/component: controller
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gatehouse
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: gatehouse-controller
      priorityClassName: gatehouse
      enableServiceLinks: false
      # As short as the webhook's.
      tolerations:
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gatehouse
              app.kubernetes.io/component: controller
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: controller
          image: gatehouse
          args: [controller, --config, /etc/gatehouse/config.yaml]
          ports:
            - { name: metrics, containerPort: 8080 }
          # The same allowances as the webhook's.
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
          resources:
            requests: { cpu: 100m, memory: 160Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL, NET_RAW] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: config, mountPath: /etc/gatehouse, readOnly: true }
      volumes:
        - name: config
          configMap: { name: gatehouse-config }

# The defaults make what overlays/production makes, but with an empty Config. docs/install.md explains the rest.

# The installation's name, with which the name of each object starts. By default it is the release's.
fullnameOverride: ""

image:
  repository: gatehouse
  tag: "" # by default, the chart's appVersion
  digest: "" # sha256:…, in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: [] # such as [{ name: registry }]

# `gatehouse bundle --format helm` writes these three.

# The Config. The chart fills in `installation`, and `modules` if it is absent.
# null takes a field out, so a library rule is turned on with `{}`, and off with null.
config: {}
# File name to text. The files are mounted beside the Config.
modules: {}
# What the modules need, as lists of RBAC rules.
rights:
  library: true # adds the rights of the library rules that `config` turns on
  lookups: [] # for the replicas. A rule with a `namespace` goes into a Role there
  probes: [] # for the controller and the gate, in the probe namespace
  clusterProbes: [] # the same, for cluster-scoped kinds
  audits: [] # for the controller
  generation: [] # for the controller: what policies generate, change or delete

crds:
  # CRDs are upgraded with the release, and outlive it. One that another installation made is left alone.
  install: true
  # The kinds of policy, if config.policies.enabled is set. Helm leaves Kyverno's CRDs alone by itself. Argo CD and
  # `helm template` cannot see them, so beside Kyverno set this to false.
  policies: true
  # PolicyReport and ClusterPolicyReport, which audits fill. Kyverno brings its own, and the same holds for those.
  reports: false

# For every object and pod.
commonLabels: {}
# An existing class for the replicas and the controller. By default the chart makes one.
priorityClassName: ""
# With no runAsUser, OpenShift can assign one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
# For every container, such as [{ name: TZ, value: UTC }].
env: []

webhook:
  replicas: 3
  # By default 10250, which private GKE clusters let through, or 9443 with hostNetwork. On Fargate, set 9443.
  port: 0
  metricsPort: 8080
  # For a control plane that reaches nodes but not pods. A rollout then needs one node more than there are replicas.
  hostNetwork: false
  # No CPU limit: throttling turns a burst of writes into timeouts.
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 512Mi }
  # Added to those by which a lost node's pod is replaced after 20 s. One with the same key takes its place.
  tolerations: []
  nodeSelector: {}
  affinity: {}
  # By default the pods prefer different nodes and zones.
  topologySpreadConstraints: []
  podLabels: {}
  podAnnotations: {}

controller:
  replicas: 2
  metricsPort: 8080
  resources:
    requests: { cpu: 100m, memory: 448Mi }
    limits: { memory: 1Gi }
  tolerations: []
  nodeSelector: {}
  affinity: {}
  topologySpreadConstraints: []
  podLabels: {}
  podAnnotations: {}

# The Job for which Helm waits after an install, an upgrade or a roll-back. The Job before an uninstall runs alike.
gate:
  timeoutSeconds: 300
  resources:
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 256Mi }
  tolerations: []
  nodeSelector: {}
  affinity: {}
  podLabels: {}
  podAnnotations: {}

certManager:
  # cert-manager writes the serving certificate, in place of the controller.
  enabled: false
  # Your own issuer, such as { kind: ClusterIssuer, name: company }. By default the chart makes a CA.
  issuerRef: {}

networkPolicy:
  enabled: false
  # Before and after the API server's Service address is translated.
  apiServerPorts: [443, 6443]
  # OpenShift's DNS pods listen on 5353.
  dnsPorts: [53, 5353]
  # Who may scrape the metrics.
  metricsFrom:
    - namespaceSelector:
        matchLabels: { gatehouse.dev/metrics: scrape }
  # More egress rules, such as for a proxy or a service that a rule calls.
  egress: []

monitoring:
  # A PodMonitor, for Prometheus Operator.
  enabled: false
  # For the PodMonitor and the alerts. kube-prometheus-stack takes only those with { release: ITS_RELEASE_NAME }.
  labels: {}
  # Each release needs its own alerts. The dashboard covers every installation, so one copy is enough.
  alerts: true
  dashboard: true

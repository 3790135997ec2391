# What pods put in spec.schedulerName. It also names the lease, so it cannot be default-scheduler
# or kube-scheduler.
schedulerName: slicewise

# One replica schedules; the others stand by, and take over if it or its slicewise fails.
replicaCount: 2

# Hold back every pod that names this scheduler while slicewise is down. If false, or with
# config.observeOnly, they are placed meanwhile, whatever needs they state.
strict: true

# Annotate a refused pod when room frees up, so that it does not wait up to five minutes for
# kube-scheduler's sweep, and give two replicas of each GPU service a deletion cost. It takes the
# right to patch pods/status, which kube-scheduler has too.
wakePods: true

# slicewise sees only the nodes that kube-scheduler samples. If unset, each install or upgrade
# chooses it from the number of nodes; `helm template` sees none, and gives 100.
percentageOfNodesToScore: null

# How long kube-scheduler waits for slicewise on a pod, such as 5s; 2s if empty. Keep it
# above config.timeouts.settle plus config.timeouts.confirm.
extenderTimeout: ""

# slicewise's config file, such as {observeOnly: true} or {podRules: [...]}.
config: {}

# Where dcgm-exporter's metrics are. With them, the scheduler and the rebalancer rank nodes by what
# their GPUs really do. config.prometheus takes the other settings, such as labels and window.
prometheus:
  # Such as http://prometheus-operated.monitoring.svc:9090. `slicewise doctor` looks for it.
  url: ""
  # A bearer token from a Secret in the release's namespace.
  tokenSecret: {name: "", key: token}
  # Send each pod's own service account token, as OpenShift wants. The URL must be https.
  serviceAccountToken: false
  # A CA in place of the system's, from a ConfigMap or a Secret in the release's namespace.
  caConfigMap: {name: "", key: ca.crt}
  caSecret: {name: "", key: ca.crt}
  # Such as {X-Scope-OrgID: team-a}. They are stored in a ConfigMap, so keep secrets out of them.
  headers: {}

logLevel: info
logFormat: json

# No image is published: build deploy/Containerfile and push it to your own registry.
image:
  repository: slicewise
  # The chart's appVersion if empty.
  tag: ""
  # If set, it replaces the tag.
  digest: ""
  pullPolicy: IfNotPresent

# Enough for 5,000 nodes: see docs/benchmarks.md#sizing. Memory grows with the cluster, so there is
# no default limit.
resources:
  requests: {cpu: 100m, memory: 128Mi}

extraArgs: []

kubeScheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    # The cluster's version if empty, without a suffix such as -eks-2d5f260.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  extraArgs: []

# The admission webhook. Its pods take the image, config, logging, security contexts, pod labels and
# annotations, priority class, node selector and tolerations of the scheduler's.
admission:
  enabled: false
  # Rewrite the GPU request of pods that opt in to the best resource name.
  rightSize: true
  # Give schedulerName to GPU pods that name no scheduler.
  route: true
  # Turn slicewise/accept into required node affinity.
  pinMode: false
  # Beyond this release's, kube-system, kube-public and kube-node-lease.
  excludedNamespaces: [gpu-operator]
  # After this long the API server admits the pod as it is.
  timeoutSeconds: 3
  replicaCount: 2
  # The kubelet's port, which firewalls between the control plane and the nodes leave open.
  # 10288 and 10289 are taken.
  port: 10250
  # Without it, Helm makes a certificate for ten years and keeps it across upgrades.
  certManager:
    enabled: false
    # Such as {kind: ClusterIssuer, name: internal}. If empty, the chart adds a CA of its own.
    issuerRef: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  # If empty, replicas prefer different nodes.
  affinity: {}

# Runs `slicewise rebalance --apply --watch`, under an account of its own that may evict pods and
# patch nodes and pods' labels. Its pod takes the image, config, log format, security contexts, pod
# labels and annotations, node selector and tolerations of the scheduler's.
rebalance:
  enabled: false
  # When no pod waits, empty lightly used GPU nodes for an autoscaler to remove.
  consolidate: false
  # A label selector, such as pool=mig. For waiting pods, it may change the MIG layout or the device
  # plugin's config of these nodes. The GPU Operator's namespace must exist.
  reconfigure: ""
  # Such as [--min-wait=10m, --max-moves-per-hour=5].
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 256Mi}

serviceAccount:
  create: true
  # The release's full name if empty.
  name: ""
  annotations: {}

rbac:
  create: true
  # Bind the cluster's own scheduler roles in place of the chart's narrower one, as for feature
  # gates that need more rights. After Kubernetes 1.34 they are always bound.
  builtinRoles: false

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}

fullnameOverride: ""
imagePullSecrets: []
podAnnotations: {}
podLabels: {}
# If empty, the chart adds a class that no workload can preempt.
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# If empty, replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# For every container.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Every setting of slicewise, at its default. A config file needs only apiVersion and what it
# changes. Check one with `slicewise check-config FILE`. The server applies edits as it runs,
# except to the keys marked "restart".
apiVersion: slicewise/v1

# Pass every node and give no scores, but count and log the pods that slicewise would have placed
# otherwise. For a trial on a live cluster.
observeOnly: false

# When a node that was refused would pass, or one that kube-scheduler's sample missed, annotate the
# pod so that it is tried again. Without this, or the right to patch pods/status, the pod may wait
# five minutes, and slicewise writes nothing to pods. A restart then forgets pods that are slow to
# bind and changes of a node's sharing, and a service may lose its best replicas as it scales down.
wakePods: true

# Keep the replicas of a Deployment or StatefulSet from all being on one node or in one zone. One
# workload opts out with the annotation slicewise/sharing-policy: pack.
spreadServices: true

# Among the nodes that suit a pod's preferences equally, the one with the lowest cost wins. The cost
# is the sum of these terms, each in physical GPUs and multiplied by its weight. A weight of 0 turns
# a term off.
weights:
  # Free GPUs that the cluster's usual pods could no longer use.
  fragmentation: 1
  # The share of a card taken by a pod that accepts part of one.
  footprint: 1
  # Giving part of a card to a pod that does not say it accepts one. It may be a training job, so
  # at any weight above 0 it gets a whole GPU while one is free.
  shortfall: 8
  # Crowding on a shared device, by pressureCurve.
  pressure: 1
  # Each replica of the same workload on the same shared device.
  cardSiblings: 0.25
  # Replicas of the same workload on the same node.
  nodeSiblings: 0
  # A shared card with an unhealthy replica, or a node whose MIG reconfiguration failed.
  health: 20

# The cost of being the Nth pod on a shared device. Straight lines join the points, and the last
# line runs on. Near 0.8, an idle whole GPU becomes the cheaper choice.
pressureCurve:
  - {sharers: 1, cost: 0}
  - {sharers: 2, cost: 0.23}
  - {sharers: 4, cost: 0.7}
  - {sharers: 8, cost: 1.85}

# Like nodes that differ in cost by less than this are equal, so a job's zone or a pod's image may
# decide between them. The best node scores 10 and its equals 5; each doubling loses another point.
scoreStep: 0.05

# A container that asks for several GPUs may get one shared card several times, or several MIG
# instances under the name nvidia.com/gpu. "auto" refuses that if some node could give it better
# devices; or "refuse", or "allow". A node whose device plugin would fail it is always refused.
severalReplicas: auto

# The NVIDIA device plugin's ConfigMap, as named in the GPU Operator's devicePlugin.config. It fills
# in for missing node labels. Without the right to read it, slicewise warns once and goes on.
devicePlugin:
  # Its namespace (restart).
  namespace: gpu-operator
  # Its name, or "" to do without (restart).
  configMap: device-plugin-configs
  # The key for nodes that have no nvidia.com/device-plugin.config label.
  defaultKey: ""

# Where dcgm-exporter's metrics are. With them, nodes are ranked by what their GPUs really do.
prometheus:
  # Any Prometheus-compatible API, such as http://prometheus-operated.monitoring:9090, or "" to do
  # without. service://monitoring/prometheus-operated:9090 goes through the API server.
  url: ""
  # A bearer token, which is read again for each query, and a CA in place of the system's.
  tokenFile: ""
  caFile: ""
  # Sent with each query, such as {X-Scope-OrgID: team-a} for Mimir.
  headers: {}
  # Labels that pick this cluster's series where several are stored, such as {cluster: prod}.
  labels: {}
  # How far back peaks of memory and busy time count.
  window: 15m
  # The rest between two readings by the server. It grows if Prometheus is slow.
  interval: 15s
  # How long the queries of one reading may take together. Allow 2s for each 1,000 GPUs.
  timeout: 30s
  # The reply to one query.
  replyBytes: 64Mi

# What the admission webhook, POST /mutate, may do to a new GPU pod.
admission:
  # Rewrite its request to the best resource name, if the pod or a rule opts in.
  rightSize: true
  # Give it schedulerName if it names no scheduler, unless the pod or a rule opts out.
  route: false
  # Turn its accept into required node affinity, unless the pod or a rule opts out.
  pinMode: false
  # The scheduler that route names. explain and rebalance take it for a kube-scheduler too.
  schedulerName: slicewise

# Defaults and bounds for the annotations of GPU pods. Every matching rule applies; the first to set
# a default wins. For example:
#
#   - match:                        # all given parts must match; leave it out to match every pod
#       namespaces: [notebooks]
#       priorityClasses: [low]
#       labels: {team: vision}      # a list of values matches any of them, and "*" any value
#     defaults:                     # for pods without the annotation
#       accept: [mig, time-sliced]
#       gpuMemory: 4Gi
#       maxSharers: 4
#       sharingPolicy: pack
#       movable: 2h                 # or true or false; for advise, and for pods without GPUs too
#       rightSize: true             # these three are for the admission webhook
#       route: false
#       pinMode: false
#     bounds:
#       accept: [mig, time-sliced]  # narrows the pod's own list
#       maxGpuMemory: 24Gi          # a pod that needs more is refused
#       minSharers: 2               # a pod that allows fewer is refused
#       maxSharers: 8               # holds for the pod even if it allows more
podRules: []

# Facts about nodes' GPUs, which override labels and the ConfigMap. Naming another vendor's resource
# makes it a GPU. Every matching rule applies; the first to set a field wins. For example:
#
#   - match:
#       labels: {amd.com/compute-memory-partition: cpx_nps4}
#     resource: amd.com/gpu         # nvidia.com/gpu if left out
#     mode: mig                     # whole, mig, time-sliced or mps
#     replicas: 1                   # units in each device
#     deviceMemory: 24Gi
#     cardFraction: 0.125           # how much of a card one device is
#     allocationPolicy: distributed # or packed, or arbitrary
#     failRequestsGreaterThanOne: false
nodeRules: []

# DRA drivers whose devices are GPUs, beside gpu.nvidia.com, such as gpu.amd.com. Each device counts
# as a whole card, in a pool with the driver's name.
draDrivers: []

limits:
  # The body of one webhook request.
  requestBytes: 256Mi
  # All bodies in progress together, not counting the first 1Mi of each.
  totalRequestBytes: 512Mi
  # One object or watch line from the API server (restart).
  objectBytes: 16Mi
  # One file given to --snapshot (restart).
  snapshotBytes: 8Gi
  # Depth of what is read of one JSON object, in a request or from the cluster. 1000 at most.
  nesting: 1000
  # Open connections on each listener (restart).
  connections: 128
  # Distinct pod shapes counted for the learned mix.
  shapes: 4096
  # Pods remembered between being offered and being seen on a node. The oldest gives way.
  reservations: 20000
  # Refused pods remembered for wakePods. The oldest gives way.
  parkedPods: 20000

timeouts:
  # How long a node stays reserved for a pod without GPUs, or with --snapshot for any pod. Otherwise
  # it stays so until the pod is bound, deleted, failed or offered again.
  reservation: 30s
  # How long right-sizing counts an admitted pod that the watch does not show.
  admitted: 10s
  # How long filter waits for a kubelet's verdict on the first three pods of a burst.
  settle: 1s
  # How long filter waits for the watch to catch up before it refuses the last node for its load,
  # or for the binding of a pod that its ranking depends on.
  confirm: 200ms
  # How long a client may take over a request's headers, and again over its body.
  request: 10s
  # When an idle connection is closed. Keep it above kube-scheduler's 90s (restart).
  idle: 2m
  # How long SIGTERM waits for requests in progress.
  drain: 10s

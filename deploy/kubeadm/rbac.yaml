apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicewise-extender
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicewise-extender
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  # Optional, for pod affinity that selects namespaces by their labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # Optional, to know which nodes reach a pod's volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  # Optional, to choose a clique or zone that can hold a whole Job.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # Optional, to know which pods a disruption budget protects.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # Optional, to see the work that Kueue holds back.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, resourceflavors, workloads]
    verbs: [list, watch]
  # Optional, to count the GPUs that pods claim through DRA.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  # Optional, for wakePods. Without it a refused pod may wait five minutes after room frees up.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # By name, and not in a Role: the GPU Operator's namespace may not exist yet.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [device-plugin-configs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicewise-extender
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slicewise-extender
subjects:
  - kind: ServiceAccount
    name: slicewise-extender
    namespace: kube-system

# A made-up cluster for docs/first-run.md, in the form that `kubectl get nodes,pods -A -o yaml`
# prints, without the fields that do not matter here.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: h100-1
      labels:
        kubernetes.io/hostname: h100-1
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
        nvidia.com/gpu.memory: "81559"
        nvidia.com/gpu.count: "8"
        nvidia.com/gpu.replicas: "1"
        nvidia.com/gpu.sharing-strategy: none
    status:
      capacity: {cpu: "96", memory: 1000Gi, pods: "110", nvidia.com/gpu: "8"}
      allocatable: {cpu: "96", memory: 1000Gi, pods: "110", nvidia.com/gpu: "8"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: h100-2
      labels:
        kubernetes.io/hostname: h100-2
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
        nvidia.com/gpu.memory: "81559"
        nvidia.com/gpu.count: "8"
        nvidia.com/gpu.replicas: "1"
        nvidia.com/gpu.sharing-strategy: none
    status:
      capacity: {cpu: "96", memory: 1000Gi, pods: "110", nvidia.com/gpu: "8"}
      allocatable: {cpu: "96", memory: 1000Gi, pods: "110", nvidia.com/gpu: "8"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: t4-1
      labels:
        kubernetes.io/hostname: t4-1
        nvidia.com/gpu.product: Tesla-T4-SHARED
        nvidia.com/gpu.memory: "15360"
        nvidia.com/gpu.count: "1"
        nvidia.com/gpu.replicas: "4"
        nvidia.com/gpu.sharing-strategy: time-slicing
    status:
      capacity: {cpu: "96", memory: 384Gi, pods: "110", nvidia.com/gpu: "4"}
      allocatable: {cpu: "96", memory: 384Gi, pods: "110", nvidia.com/gpu: "4"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: research
      name: tune
      creationTimestamp: "2025-06-02T08:00:00Z"
    spec:
      nodeName: h100-1
      containers:
        - name: main
          image: example
          resources: {limits: {cpu: "24", memory: 256Gi, nvidia.com/gpu: "2"}}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: serving
      name: chat
      creationTimestamp: "2025-06-02T08:10:00Z"
    spec:
      nodeName: t4-1
      containers:
        - name: main
          image: example
          resources: {limits: {cpu: "2", memory: 16Gi, nvidia.com/gpu: "1"}}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: notebooks
      name: ada-0
      creationTimestamp: "2025-06-02T08:30:00Z"
      ownerReferences:
        - {apiVersion: apps/v1, kind: StatefulSet, name: ada, uid: ada, controller: true}
      annotations: {slicewise/movable: "true"}
    spec:
      nodeName: h100-2
      containers:
        - name: main
          image: example
          resources: {limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "1"}}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: research
      name: train
      creationTimestamp: "2025-06-02T09:30:00Z"
    spec:
      containers:
        - name: main
          image: example
          resources: {limits: {cpu: "64", memory: 640Gi, nvidia.com/gpu: "8"}}
    status: {phase: Pending}

# The cluster of test/harness/reference.py, from `kubectl get nodes,pods -A -o yaml`.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    labels:
      kubernetes.io/hostname: qcs04
      kubernetes.io/os: linux
    name: qcs04
    resourceVersion: "206"
    uid: 364a0b67-9e26-4b00-b987-b4356dc35e3c
  spec: {}
  status:
    allocatable:
      cpu: "32"
      memory: 256Gi
      pods: "160"
    capacity:
      cpu: "32"
      memory: 256Gi
      pods: "160"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    labels:
      kubernetes.io/hostname: qcs05
      kubernetes.io/os: linux
      nvidia.com/device-plugin.config: time-slicing-5
      nvidia.com/gpu.count: "1"
      nvidia.com/gpu.deploy.device-plugin: "true"
      nvidia.com/gpu.deploy.gpu-feature-discovery: "true"
      nvidia.com/gpu.memory: "97887"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition-SHARED
      nvidia.com/gpu.replicas: "5"
      nvidia.com/gpu.sharing-strategy: time-slicing
      nvidia.com/mig.capable: "true"
      nvidia.com/mig.strategy: mixed
      nvidia.com/mps.capable: "false"
    name: qcs05
    resourceVersion: "208"
    uid: 9d92a884-acd1-45c2-aa25-95f33d050eea
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 527910868Ki
      nvidia.com/gpu: "5"
      pods: "160"
    capacity:
      cpu: "64"
      memory: 527910868Ki
      nvidia.com/gpu: "5"
      pods: "160"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    labels:
      kubernetes.io/hostname: qcs06
      kubernetes.io/os: linux
      nvidia.com/device-plugin.config: none
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.deploy.device-plugin: "true"
      nvidia.com/gpu.deploy.gpu-feature-discovery: "true"
      nvidia.com/gpu.memory: "97887"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition
      nvidia.com/gpu.replicas: "1"
      nvidia.com/gpu.sharing-strategy: none
      nvidia.com/mig.capable: "true"
      nvidia.com/mig.strategy: mixed
      nvidia.com/mps.capable: "false"
    name: qcs06
    resourceVersion: "209"
    uid: 4315d41d-b2a3-448b-b305-53b07debcad1
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 527910868Ki
      nvidia.com/gpu: "2"
      pods: "160"
    capacity:
      cpu: "64"
      memory: 527910868Ki
      nvidia.com/gpu: "2"
      pods: "160"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    labels:
      kubernetes.io/hostname: qcs07
      kubernetes.io/os: linux
      nvidia.com/device-plugin.config: mig-mixed
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.deploy.device-plugin: "true"
      nvidia.com/gpu.deploy.gpu-feature-discovery: "true"
      nvidia.com/gpu.memory: "97887"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition
      nvidia.com/gpu.replicas: "0"
      nvidia.com/gpu.sharing-strategy: none
      nvidia.com/mig-1g.24gb.count: "4"
      nvidia.com/mig-1g.24gb.memory: "24192"
      nvidia.com/mig-1g.24gb.product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition-MIG-1g.24gb
      nvidia.com/mig-1g.24gb.replicas: "1"
      nvidia.com/mig-1g.24gb.sharing-strategy: none
      nvidia.com/mig-1g.24gb.slices.ci: "1"
      nvidia.com/mig-1g.24gb.slices.gi: "1"
      nvidia.com/mig-4g.96gb.count: "1"
      nvidia.com/mig-4g.96gb.memory: "97152"
      nvidia.com/mig-4g.96gb.product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition-MIG-4g.96gb
      nvidia.com/mig-4g.96gb.replicas: "1"
      nvidia.com/mig-4g.96gb.sharing-strategy: none
      nvidia.com/mig-4g.96gb.slices.ci: "4"
      nvidia.com/mig-4g.96gb.slices.gi: "4"
      nvidia.com/mig.capable: "true"
      nvidia.com/mig.config: custom
      nvidia.com/mig.config.state: success
      nvidia.com/mig.strategy: mixed
      nvidia.com/mps.capable: "false"
    name: qcs07
    resourceVersion: "210"
    uid: a92c9656-c56b-410d-92a9-8c45d2177255
  spec: {}
  status:
    allocatable:
      cpu: "64"
      devices.kubevirt.io/kvm: 1k
      memory: 527910868Ki
      nvidia.com/gpu: "0"
      nvidia.com/mig-1g.24gb: "4"
      nvidia.com/mig-4g.96gb: "1"
      pods: "160"
    capacity:
      cpu: "64"
      devices.kubevirt.io/kvm: 1k
      memory: 527910868Ki
      nvidia.com/gpu: "0"
      nvidia.com/mig-1g.24gb: "4"
      nvidia.com/mig-4g.96gb: "1"
      pods: "160"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    generation: 1
    name: inference-0
    namespace: default
    resourceVersion: "211"
    uid: 744765bd-de17-4496-856d-f5dca9c1af18
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          nvidia.com/mig-1g.24gb: "1"
        requests:
          cpu: 8005m
          memory: 16Gi
          nvidia.com/mig-1g.24gb: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: qcs07
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 0
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    generation: 1
    name: inference-1
    namespace: default
    resourceVersion: "212"
    uid: 331c6bd0-7e58-4981-ad29-5c38e6609d71
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          nvidia.com/mig-1g.24gb: "1"
        requests:
          cpu: 8005m
          memory: 16Gi
          nvidia.com/mig-1g.24gb: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: qcs07
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 0
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    generation: 1
    name: inference-2
    namespace: default
    resourceVersion: "213"
    uid: 767863d0-b6e6-490d-9b91-f4bfd40f689b
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          nvidia.com/mig-1g.24gb: "1"
        requests:
          cpu: 8005m
          memory: 16Gi
          nvidia.com/mig-1g.24gb: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: qcs07
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 0
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T09:53:50Z"
    generation: 1
    name: inference-large
    namespace: default
    resourceVersion: "214"
    uid: 2b64e4ef-d694-49d4-b025-15c69cf4d737
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          nvidia.com/mig-4g.96gb: "1"
        requests:
          cpu: 16005m
          memory: "42134531456"
          nvidia.com/mig-4g.96gb: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: qcs07
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 0
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
kind: List
metadata:
  resourceVersion: ""

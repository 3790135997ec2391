kind: Node
metadata: {name: a, labels: {nvidia.com/gpu.count: 1}}
status:
  allocatable: &all {cpu: 8, nvidia.com/gpu: 1}
  capacity: *all
---
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    spec:
      containers:
        - resources: {limits: {cpu: 0.5, memory: 1e9}}

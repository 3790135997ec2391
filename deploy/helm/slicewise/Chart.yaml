apiVersion: v2
name: slicewise
description: A second kube-scheduler that places pods well on whole, MIG and time-sliced GPUs
type: application
version: 0.3.0
appVersion: 0.3.0
# Sidecar containers came with 1.29. "-0" lets versions such as v1.31.4-eks-2d5f260 pass.
kubeVersion: ">=1.29.0-0"
keywords: [gpu, scheduler, mig, time-slicing]

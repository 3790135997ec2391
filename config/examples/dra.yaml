# A card of at least 40 GiB, claimed through DRA. It needs Kubernetes 1.34 and NVIDIA's DRA driver.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: {deviceClassName: gpu.nvidia.com}
---
apiVersion: v1
kind: Pod
metadata:
  name: dra
  annotations:
    slicewise/gpu-memory: 40Gi
spec:
  # Leave this out where slicewise extends the default scheduler.
  schedulerName: slicewise
  restartPolicy: Never
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  resourceClaims:
    - {name: gpu, resourceClaimTemplateName: one-gpu}
  containers:
    - name: main
      image: ubuntu:24.04
      command: [nvidia-smi, -L]
      resources:
        claims: [{name: gpu}]
        requests: {cpu: 500m, memory: 256Mi}
        limits:
          # This makes the default scheduler wait for slicewise, so the need holds in an outage.
          slicewise/managed: 0

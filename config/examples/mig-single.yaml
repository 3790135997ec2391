# A MIG instance of at least 8 GiB, on nodes that offer them as nvidia.com/gpu.
apiVersion: v1
kind: Pod
metadata:
  name: mig-single
  annotations:
    slicewise/accept: mig
    slicewise/gpu-memory: 8Gi
spec:
  # Leave this out where slicewise extends the default scheduler.
  schedulerName: slicewise
  restartPolicy: Never
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - name: main
      image: ubuntu:24.04
      command: [nvidia-smi, -L]
      resources:
        requests: {cpu: 500m, memory: 256Mi}
        limits:
          nvidia.com/gpu: 1

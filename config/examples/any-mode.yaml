# Any device with 20 GiB will do, so it gets the cheapest.
apiVersion: v1
kind: Pod
metadata:
  name: any-mode
  annotations:
    slicewise/accept: whole,mig,time-sliced,mps
    slicewise/gpu-memory: 20Gi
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

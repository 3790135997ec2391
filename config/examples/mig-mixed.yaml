# A MIG instance by its profile, on nodes with the mixed strategy. It needs no annotation.
apiVersion: v1
kind: Pod
metadata:
  name: mig-mixed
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
          nvidia.com/mig-1g.24gb: 1

# Training: two cards of its own. It waits rather than share.
apiVersion: v1
kind: Pod
metadata:
  name: whole
  annotations:
    slicewise/accept: whole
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
          nvidia.com/gpu: 2

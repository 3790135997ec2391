# A notebook: one replica of a card, which it shares with at most two other pods.
apiVersion: v1
kind: Pod
metadata:
  name: time-sliced
  annotations:
    slicewise/accept: time-sliced
    slicewise/gpu-memory: 4Gi
    slicewise/max-sharers: "3"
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

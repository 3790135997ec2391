# A small model server under MPS, which fills cards in use before it takes an idle one.
apiVersion: v1
kind: Pod
metadata:
  name: mps
  annotations:
    slicewise/accept: mps
    slicewise/sharing-policy: pack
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

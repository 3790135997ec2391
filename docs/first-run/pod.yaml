# A pod that asks for one GPU, and does not say what kind it needs.
apiVersion: v1
kind: Pod
metadata:
  name: trial
spec:
  schedulerName: slicewise
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, "600"]
      resources:
        limits: {cpu: "1", memory: 1Gi, nvidia.com/gpu: 1}

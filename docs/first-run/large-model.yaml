# A pod that needs more GPU memory than any card in cluster.yaml has.
apiVersion: v1
kind: Pod
metadata:
  namespace: serving
  name: large-model
  annotations:
    slicewise/gpu-memory: 100Gi
spec:
  containers:
    - name: main
      image: example
      resources:
        limits: {nvidia.com/gpu: 1}

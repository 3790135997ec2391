apiVersion: v1
kind: Namespace
metadata:
  name: slicewise
  labels:
    pod-security.kubernetes.io/enforce: restricted

apiVersion: v1
kind: ConfigMap
metadata:
  name: slicewise-extender
  labels:
    # By this, slicewise doctor finds it.
    app.kubernetes.io/name: slicewise
data:
  # config/slicewise.yaml lists every setting.
  slicewise.yaml: |
    apiVersion: slicewise/v1

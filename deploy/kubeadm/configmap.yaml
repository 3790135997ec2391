apiVersion: v1
kind: ConfigMap
metadata:
  name: slicewise-extender
data:
  # config/slicewise.yaml lists every setting.
  slicewise.yaml: |
    apiVersion: slicewise/v1

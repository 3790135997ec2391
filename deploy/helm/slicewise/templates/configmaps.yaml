apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "slicewise.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
data:
  slicewise.yaml: |
    {{- include "slicewise.config" . | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "slicewise.fullname" . }}-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
data:
  kube-scheduler.yaml: |
    {{- include "slicewise.schedulerConfig" . | nindent 4 }}

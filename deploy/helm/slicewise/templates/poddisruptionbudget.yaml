{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "slicewise.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "slicewise.selectorLabels" . | nindent 6 }}
{{- end }}

{{- define "slicewise.rebalance.name" -}}
{{ include "slicewise.fullname" . }}-rebalance
{{- end }}

{{/* Another name than the scheduler's, whose selectors would otherwise match this pod. */}}
{{- define "slicewise.rebalance.selectorLabels" -}}
app.kubernetes.io/name: slicewise-rebalance
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slicewise.rebalance.labels" -}}
{{ include "slicewise.rebalance.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "slicewise.rebalance.metadata" -}}
metadata:
  name: {{ include "slicewise.rebalance.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.rebalance.labels" . | nindent 4 }}
{{- end }}

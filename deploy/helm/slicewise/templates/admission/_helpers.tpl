{{- define "slicewise.admission.name" -}}
{{ include "slicewise.fullname" . }}-admission
{{- end }}

{{/* The name that the API server expects in the certificate. */}}
{{- define "slicewise.admission.host" -}}
{{ include "slicewise.admission.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* One for each source, as Helm cannot take over a Secret that cert-manager has left behind. */}}
{{- define "slicewise.admission.secretName" -}}
{{ include "slicewise.admission.name" . }}-{{ ternary "issued" "tls" .Values.admission.certManager.enabled }}
{{- end }}

{{/* Another name than the scheduler's, whose selectors would otherwise match these pods. */}}
{{- define "slicewise.admission.selectorLabels" -}}
app.kubernetes.io/name: slicewise-admission
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slicewise.admission.labels" -}}
{{ include "slicewise.admission.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes a list: the root, and what to add to the name. */}}
{{- define "slicewise.admission.metadata" -}}
metadata:
  name: {{ include "slicewise.admission.name" (first .) }}{{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "slicewise.admission.labels" (first .) | nindent 4 }}
{{- end }}

{{/* The scheduler's config, so that both judge alike. Any pod can reach the webhook, and no review
is as large as the bodies that kube-scheduler may send. It chooses no node, so it reads no
Prometheus. */}}
{{- define "slicewise.admission.config" -}}
{{- $switches := pick .Values.admission "rightSize" "route" "pinMode" -}}
{{- $_ := set $switches "schedulerName" .Values.schedulerName -}}
{{- $limits := dict "requestBytes" "8Mi" "totalRequestBytes" "32Mi" -}}
{{- $shared := omit (include "slicewise.config" . | fromYaml) "prometheus" -}}
{{ mergeOverwrite (dict "admission" $switches) $shared (dict "limits" $limits) | toYaml }}
{{- end }}

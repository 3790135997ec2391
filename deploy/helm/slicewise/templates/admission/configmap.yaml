{{- if .Values.admission.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "slicewise.admission.metadata" (list . "") }}
data:
  slicewise.yaml: |
    {{- include "slicewise.admission.config" . | nindent 4 }}
{{- end }}

{{- if .Values.admission.enabled }}
apiVersion: v1
kind: Service
{{ include "slicewise.admission.metadata" (list . "") }}
spec:
  selector:
    {{- include "slicewise.admission.selectorLabels" . | nindent 4 }}
  # A replica counts its own admissions at once, and another's only when its watch shows them.
  sessionAffinity: ClientIP
  ports:
    - {name: https, port: 443, targetPort: admission}
{{- end }}

{{- if and .Values.admission.enabled .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "slicewise.admission.metadata" (list . "") }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "slicewise.admission.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      # The scheduler's pods report the cluster, and a second report would double its alerts.
      metricRelabelings:
        - action: keep
          sourceLabels: [__name__]
          regex: slicewise_(admissions|build|cache|config|requests?|tls)_.*
{{- end }}

{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "slicewise.priorityClassName" . }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
description: Keeps workloads from preempting their scheduler.
# The highest that a class outside the system's can have.
value: 1000000000
# Nor does the scheduler evict a workload to start.
preemptionPolicy: Never
{{- end }}

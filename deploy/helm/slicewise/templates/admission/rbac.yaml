{{- if .Values.admission.enabled }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "slicewise.admission.metadata" (list . "") }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $role := printf "%s:admission" (include "slicewise.clusterName" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "slicewise.admission.labels" . | nindent 4 }}
rules:
  {{- include "slicewise.readRules" . | nindent 2 }}
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "slicewise.admission.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "slicewise.admission.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}

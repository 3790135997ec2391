{{- define "slicewise.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "slicewise.serviceAccountName" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $reader := printf "%s:reader" (include "slicewise.clusterName" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $reader }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
rules:
  {{- include "slicewise.readRules" . | nindent 2 }}
  {{- if dig "wakePods" .Values.wakePods .Values.config }}
  # For wakePods.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  {{- end }}
{{- /* A binding's role cannot change, so each role has a binding of its own name. */}}
{{- $roles := dict "reader" $reader }}
{{- if include "slicewise.usesBuiltinRoles" . }}
{{- $_ := set $roles "kube-scheduler" "system:kube-scheduler" }}
{{- $_ = set $roles "volume-scheduler" "system:volume-scheduler" }}
{{- else }}
{{- $_ := set $roles "scheduler" (printf "%s:scheduler" (include "slicewise.clusterName" .)) }}
{{- end }}
{{- range $suffix, $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "slicewise.clusterName" $ }}:{{ $suffix }}
  labels:
    {{- include "slicewise.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
{{ include "slicewise.subjects" $ }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "slicewise.fullname" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote .Values.schedulerName }}]
    verbs: [get, update]
  # Creation cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "slicewise.fullname" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "slicewise.fullname" . }}-lease
{{ include "slicewise.subjects" . }}
{{- end }}

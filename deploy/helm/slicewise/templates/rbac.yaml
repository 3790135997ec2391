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
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  {{- with dig "devicePlugin" "configMap" "device-plugin-configs" .Values.config }}
  # By name, and not in a Role: the GPU Operator's namespace may not exist yet.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote . }}]
    verbs: [list, watch]
  {{- end }}
{{- /* The cluster keeps its own scheduler roles in step with what its kube-scheduler needs. */}}
{{- range $suffix, $role := dict "reader" $reader "scheduler" "system:kube-scheduler" "volumes" "system:volume-scheduler" }}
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
  # system:kube-scheduler already allows creating it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote .Values.schedulerName }}]
    verbs: [get, update]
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

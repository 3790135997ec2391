{{- if (.Values.rebalance).enabled }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "slicewise.rebalance.metadata" . }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $role := printf "%s:rebalance" (include "slicewise.clusterName" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "slicewise.rebalance.labels" . | nindent 4 }}
rules:
  {{- include "slicewise.readRules" . | nindent 2 }}
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # To start a Deployment's replacement first. The right to a pod's status lets it change the
  # pod's labels, but not what the pod runs.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To see that a pod which must stop first would be replaced.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  # For a hold or a new layout, and to read the server's answer to a hold.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # By name, and not in a Role: the chart puts nothing into kube-system.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [slicewise-rebalance]
    verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "slicewise.rebalance.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "slicewise.rebalance.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- if .Values.rebalance.reconfigure }}
{{- $operator := dig "namespace" "gpu-operator" (.Values.config.devicePlugin | default dict) }}
---
# The MIG manager's layouts. Their ConfigMaps have no fixed names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ $operator | quote }}
  labels:
    {{- include "slicewise.rebalance.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ $operator | quote }}
  labels:
    {{- include "slicewise.rebalance.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "slicewise.rebalance.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}

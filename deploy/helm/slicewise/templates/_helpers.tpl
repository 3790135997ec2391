{{/* Short enough to take a suffix within 63 characters. */}}
{{- define "slicewise.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-slicewise" .Release.Name) (contains "slicewise" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{/* Starts the names of cluster-wide objects, which releases in two namespaces must not share. */}}
{{- define "slicewise.clusterName" -}}
{{ .Release.Namespace }}:{{ include "slicewise.fullname" . }}
{{- end }}

{{- define "slicewise.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "slicewise.fullname" .) }}
{{- end }}

{{- define "slicewise.priorityClassName" -}}
{{ .Values.priorityClassName | default (printf "slicewise.%s.%s" .Release.Namespace (include "slicewise.fullname" .)) }}
{{- end }}

{{/* Not empty if so. A kube-scheduler newer than our role may need more, and hangs without it. */}}
{{- define "slicewise.usesBuiltinRoles" -}}
{{- if or .Values.rbac.builtinRoles (semverCompare ">=1.35.0-0" .Capabilities.KubeVersion.Version) -}}
true
{{- end -}}
{{- end }}

{{- define "slicewise.selectorLabels" -}}
app.kubernetes.io/name: slicewise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slicewise.labels" -}}
{{ include "slicewise.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes a list: the image's values, and its default tag. */}}
{{- define "slicewise.image" -}}
{{- $image := first . -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default (last .) }}
{{- end -}}
{{- end }}

{{/* v1.31.4-eks-2d5f260, v1.31.4-gke.1183000 and v1.31.4+k3s1 all give v1.31.4. */}}
{{- define "slicewise.kubeSchedulerImage" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
{{- $tag := printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch -}}
{{ include "slicewise.image" (list .Values.kubeScheduler.image $tag) }}
{{- end }}

{{/* Takes the replicas' selector labels, as text. */}}
{{- define "slicewise.preferApart" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            {{- . | nindent 12 }}
{{- end }}

{{- define "slicewise.probes" -}}
startupProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 300
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 5
# GPU pods wait for a frozen one, which would not act on SIGTERM.
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 3
  timeoutSeconds: 3
  failureThreshold: 4
  terminationGracePeriodSeconds: 2
{{- end }}

{{/* What slicewise needs to follow the cluster. */}}
{{- define "slicewise.readRules" -}}
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues, localqueues, resourceflavors, workloads]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [list, watch]
{{- with dig "configMap" "device-plugin-configs" (.Values.config.devicePlugin | default dict) }}
# By name, and not in a Role: the GPU Operator's namespace may not exist yet.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote . }}]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "slicewise.config" -}}
{{- $base := dict "apiVersion" "slicewise/v1" -}}
{{- if not .Values.wakePods -}}
{{- $_ := set $base "wakePods" false -}}
{{- end -}}
{{ mergeOverwrite $base (deepCopy .Values.config) | toYaml }}
{{- end }}

{{/* The settings that slicewise reads only at start. A change to them replaces the pods. */}}
{{- define "slicewise.restartConfig" -}}
{{- $config := .Values.config -}}
{{ pick ($config.devicePlugin | default dict) "namespace" "configMap" | toJson }}
{{ pick ($config.limits | default dict) "objectBytes" "connections" | toJson }}
{{ pick ($config.timeouts | default dict) "idle" | toJson }}
{{- end }}

{{- define "slicewise.managedResources" -}}
{{- $names := concat (.Files.Get "files/gpu-resources.yaml" | fromYamlArray) .Values.extraGpuResources -}}
{{- range .Values.config.nodeRules -}}
{{- $names = append $names .resource -}}
{{- end -}}
{{- range $names | compact | uniq }}
- name: {{ quote . }}
{{- end }}
{{- end }}

{{/* The rule of policy/sampling.c, for a number of nodes. */}}
{{- define "slicewise.samplingPercent" -}}
{{- if le . 1000 -}}
100
{{- else -}}
{{ div (add 50000 (sub . 1)) . | max 5 }}
{{- end -}}
{{- end }}

{{/* The recommended settings, for a second scheduler that runs in a pod. */}}
{{- define "slicewise.schedulerConfig" -}}
{{- $config := omit (.Files.Get "files/kube-scheduler.yaml" | fromYaml) "clientConnection" -}}
{{- $name := .Values.schedulerName -}}
{{- $_ := set (first $config.profiles) "schedulerName" $name -}}
{{- $percent := .Values.percentageOfNodesToScore -}}
{{- if kindIs "invalid" $percent -}}
{{- /* Without a cluster, as in `helm template`, lookup finds no nodes. */ -}}
{{- $nodes := (lookup "v1" "Node" "" "").items | default list -}}
{{- $percent = include "slicewise.samplingPercent" (len $nodes) | int -}}
{{- end -}}
{{- $_ = set $config "percentageOfNodesToScore" $percent -}}
{{- $_ = set $config "leaderElection" (dict "leaderElect" true "resourceName" $name "resourceNamespace" .Release.Namespace) -}}
{{- with .Values.extenderTimeout -}}
{{- $_ = set (first $config.extenders) "httpTimeout" . -}}
{{- end -}}
{{- if .Values.strict -}}
{{- /* managedResources gates every verb of an entry, so scoring for all pods needs its own. */ -}}
{{- $filter := omit (first $config.extenders) "prioritizeVerb" "weight" -}}
{{- $score := omit (first $config.extenders) "filterVerb" "preemptVerb" -}}
{{- $_ = set $filter "ignorable" false -}}
{{- $_ = set $filter "managedResources" (include "slicewise.managedResources" . | fromYamlArray) -}}
{{- $_ = set $config "extenders" (list $filter $score) -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}

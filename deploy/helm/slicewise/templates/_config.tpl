{{- define "slicewise.config" -}}
{{- $base := dict "apiVersion" "slicewise/v1" -}}
{{- if not .Values.wakePods -}}
{{- $_ := set $base "wakePods" false -}}
{{- end -}}
{{- if ne .Values.schedulerName "slicewise" -}}
{{- $_ := set $base "admission" (dict "schedulerName" .Values.schedulerName) -}}
{{- end -}}
{{- with include "slicewise.prometheus.config" . | fromYaml -}}
{{- $_ := set $base "prometheus" . -}}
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

{{/* Not empty if pods wait while slicewise is down. */}}
{{- define "slicewise.holdsPods" -}}
{{- if and .Values.strict (not .Values.config.observeOnly) -}}
true
{{- end -}}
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
{{- /* A pod that a sample misses is found its node by waking it. */ -}}
{{- $wakes := (include "slicewise.config" . | fromYaml) | dig "wakePods" true -}}
{{- $percent = ternary (include "slicewise.samplingPercent" (len $nodes) | int) 100 (eq (toString $wakes) "true") -}}
{{- end -}}
{{- $_ = set $config "percentageOfNodesToScore" $percent -}}
{{- $_ = set $config "leaderElection" (dict "leaderElect" true "resourceName" $name "resourceNamespace" .Release.Namespace) -}}
{{- /* Only pods that name this scheduler come to it, so one entry without a list serves them all. */ -}}
{{- $extender := omit (first $config.extenders) "managedResources" -}}
{{- with .Values.extenderTimeout -}}
{{- $_ = set $extender "httpTimeout" . -}}
{{- end -}}
{{- $_ = set $extender "ignorable" (not (include "slicewise.holdsPods" .)) -}}
{{- $_ = set $config "extenders" (list $extender) -}}
{{ toYaml $config }}
{{- end }}

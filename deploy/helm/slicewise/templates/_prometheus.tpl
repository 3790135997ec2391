{{/* The config's prometheus section. After `helm upgrade --reuse-values`, any value may be absent. */}}
{{- define "slicewise.prometheus.config" -}}
{{- $values := .Values.prometheus | default dict -}}
{{- $config := dict -}}
{{- with $values.url -}}
{{- $_ := set $config "url" . -}}
{{- end -}}
{{- range $name, $value := $values.headers -}}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) -}}
{{- $_ := set $config "headers" (set ($config.headers | default dict) $name $text) -}}
{{- end -}}
{{- if ($values.tokenSecret).name -}}
{{- $_ := set $config "tokenFile" "/etc/prometheus-token/token" -}}
{{- end -}}
{{- if $values.serviceAccountToken -}}
{{- if $config.tokenFile -}}
{{- fail "set only one of prometheus.tokenSecret and prometheus.serviceAccountToken" -}}
{{- end -}}
{{- if not (hasPrefix "https://" ((.Values.config.prometheus).url | default $values.url | default "")) -}}
{{- fail "prometheus.serviceAccountToken needs an https URL, as that token also opens the API server" -}}
{{- end -}}
{{- $_ := set $config "tokenFile" "/var/run/secrets/kubernetes.io/serviceaccount/token" -}}
{{- end -}}
{{- if and ($values.caConfigMap).name ($values.caSecret).name -}}
{{- fail "set only one of prometheus.caConfigMap and prometheus.caSecret" -}}
{{- else if or ($values.caConfigMap).name ($values.caSecret).name -}}
{{- $_ := set $config "caFile" "/etc/prometheus-ca/ca.crt" -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}

{{- define "slicewise.prometheus.mounts" -}}
{{- range include "slicewise.prometheus.volumes" . | fromYamlArray }}
- {name: {{ .name }}, mountPath: /etc/{{ .name }}, readOnly: true}
{{- end }}
{{- end }}

{{/* They are optional, so that a missing one costs the measurements and not the scheduler. */}}
{{- define "slicewise.prometheus.volumes" -}}
{{- $values := .Values.prometheus | default dict -}}
{{- with ($values.tokenSecret).name }}
- name: prometheus-token
  secret:
    secretName: {{ quote . }}
    items: [{key: {{ $values.tokenSecret.key | default "token" | quote }}, path: token}]
    optional: true
{{- end }}
{{- with ($values.caConfigMap).name }}
- name: prometheus-ca
  configMap:
    name: {{ quote . }}
    items: [{key: {{ $values.caConfigMap.key | default "ca.crt" | quote }}, path: ca.crt}]
    optional: true
{{- end }}
{{- with ($values.caSecret).name }}
- name: prometheus-ca
  secret:
    secretName: {{ quote . }}
    items: [{key: {{ $values.caSecret.key | default "ca.crt" | quote }}, path: ca.crt}]
    optional: true
{{- end }}
{{- end }}

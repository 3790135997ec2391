{{- /* The Secret is here because the registration needs the same generated CA. */}}
{{- if .Values.admission.enabled }}
{{- $name := include "slicewise.admission.name" . }}
{{- $authority := "" }}
{{- if not .Values.admission.certManager.enabled }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "slicewise.admission.secretName" .)).data }}
{{- if not $data }}
{{- $days := 3650 }}
{{- $ca := genCA "slicewise admission CA" $days }}
{{- $pair := genSignedCert $name nil (list (include "slicewise.admission.host" .)) $days $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
{{ include "slicewise.admission.metadata" (list . "-tls") }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
---
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "slicewise.admission.labels" . | nindent 4 }}
  {{- if .Values.admission.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ include "slicewise.admission.host" . }}
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /mutate
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
    {{- $excluded := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat $excluded .Values.admission.excludedNamespaces | uniq | toJson }}
    # Other pods neither reach the webhook nor wait for it in an outage.
    matchConditions:
      - name: asks-for-a-device
        expression: >-
          has(object.spec.resourceClaims) ||
          (object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
          .exists(c, has(c.resources) && has(c.resources.limits) &&
          c.resources.limits.exists(name, name.contains('/')))
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    timeoutSeconds: {{ .Values.admission.timeoutSeconds }}
{{- end }}

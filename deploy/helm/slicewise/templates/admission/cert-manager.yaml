{{- if and .Values.admission.enabled .Values.admission.certManager.enabled }}
{{- $name := include "slicewise.admission.name" . }}
{{- $issuer := .Values.admission.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "name" (printf "%s-ca" $name) }}
# A CA that outlasts the certificate, so that a renewal does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "slicewise.admission.metadata" (list . "-root") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "slicewise.admission.metadata" (list . "-ca") }}
spec:
  isCA: true
  commonName: slicewise admission CA
  duration: 87600h
  secretName: {{ $name }}-ca
  issuerRef:
    name: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "slicewise.admission.metadata" (list . "-ca") }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "slicewise.admission.metadata" (list . "") }}
spec:
  dnsNames: [{{ include "slicewise.admission.host" . }}]
  secretName: {{ include "slicewise.admission.secretName" . }}
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}

{{- if .Values.admission.enabled }}
{{- $name := include "slicewise.admission.name" . }}
apiVersion: apps/v1
kind: Deployment
{{ include "slicewise.admission.metadata" (list . "") }}
spec:
  replicas: {{ .Values.admission.replicaCount }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "slicewise.admission.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slicewise.admission.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/slicewise: {{ include "slicewise.restartConfig" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ include "slicewise.priorityClassName" . | quote }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity:
        {{- with .Values.admission.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- include "slicewise.preferApart" (include "slicewise.admission.selectorLabels" .) | nindent 8 }}
        {{- end }}
      containers:
        - name: slicewise
          image: {{ include "slicewise.image" (list .Values.image .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/slicewise/slicewise.yaml
            - --read-only
            - --listen=127.0.0.1:10288
            - --metrics-listen=[$(POD_IP)]:10289
            - --admission-listen=[$(POD_IP)]:{{ .Values.admission.port }}
            - --admission-cert-file=/etc/tls/tls.crt
            - --admission-key-file=/etc/tls/tls.key
            - --log-level={{ .Values.logLevel }}
            - --log-format={{ .Values.logFormat }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: admission, containerPort: {{ .Values.admission.port }}}
            - {name: metrics, containerPort: 10289}
          {{- include "slicewise.probes" . | nindent 10 }}
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          # Calls go on coming until the Service has dropped the pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources:
            {{- toYaml .Values.admission.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/slicewise, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        - name: tls
          secret:
            secretName: {{ include "slicewise.admission.secretName" . }}
{{- end }}

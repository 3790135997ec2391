{{- if (.Values.rebalance).enabled }}
{{- if or .Values.config.observeOnly (not (dig "wakePods" .Values.wakePods .Values.config)) }}
{{- fail "rebalance.enabled needs wakePods, and cannot work with config.observeOnly: no hold would be confirmed" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "slicewise.rebalance.metadata" . }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "slicewise.rebalance.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slicewise.rebalance.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # It reads the config only when it starts.
        checksum/slicewise: {{ include "slicewise.config" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "slicewise.rebalance.name" . }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: slicewise
          image: {{ include "slicewise.image" (list .Values.image .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - rebalance
            - --apply
            - --watch
            - --config=/etc/slicewise/slicewise.yaml
            - --metrics-listen=[$(POD_IP)]:10289
            - --output={{ .Values.logFormat }}
            {{- if .Values.rebalance.consolidate }}
            - --consolidate
            {{- end }}
            {{- with .Values.rebalance.reconfigure }}
            - {{ printf "--reconfigure=%s" . | quote }}
            {{- end }}
            {{- range .Values.rebalance.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 10289}
          {{- include "slicewise.probes" . | nindent 10 }}
          resources:
            {{- toYaml .Values.rebalance.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/slicewise, readOnly: true}
            {{- with include "slicewise.prometheus.mounts" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
      volumes:
        {{- with include "slicewise.prometheus.volumes" . | trim }}
        {{- . | nindent 8 }}
        {{- end }}
        - name: config
          configMap:
            name: {{ include "slicewise.fullname" . }}
{{- end }}

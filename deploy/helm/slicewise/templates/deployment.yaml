apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "slicewise.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "slicewise.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  # A replica that cannot start, as with a bad config, never replaces one that works.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "slicewise.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slicewise.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        kubectl.kubernetes.io/default-container: slicewise
        checksum/kube-scheduler: {{ include "slicewise.schedulerConfig" . | sha256sum }}
        checksum/slicewise: {{ include "slicewise.restartConfig" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # Its own scheduler could not place it while slicewise is down.
      schedulerName: default-scheduler
      serviceAccountName: {{ include "slicewise.serviceAccountName" . }}
      priorityClassName: {{ include "slicewise.priorityClassName" . | quote }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        {{- include "slicewise.preferApart" (include "slicewise.selectorLabels" .) | nindent 8 }}
      {{- end }}
      initContainers:
        # A sidecar: it knows the cluster before kube-scheduler starts, and stops after it.
        - name: slicewise
          restartPolicy: Always
          image: {{ include "slicewise.image" (list .Values.image .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/slicewise/slicewise.yaml
            - --listen=127.0.0.1:10288
            - --metrics-listen=[$(POD_IP)]:10289
            - --log-level={{ .Values.logLevel }}
            - --log-format={{ .Values.logFormat }}
            {{- range .Values.extraArgs }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/slicewise, readOnly: true}
            {{- with include "slicewise.prometheus.mounts" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
      containers:
        - name: kube-scheduler
          image: {{ include "slicewise.kubeSchedulerImage" . | quote }}
          imagePullPolicy: {{ .Values.kubeScheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/kube-scheduler/kube-scheduler.yaml
            - --bind-address=$(POD_IP)
            - --secure-port=10259
            # Its port takes no client certificates, so it needs no rights in kube-system.
            - --authentication-skip-lookup=true
            {{- range .Values.kubeScheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: scheduler, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: scheduler, scheme: HTTPS}
            timeoutSeconds: 5
          {{- if and (include "slicewise.holdsPods" .) (gt (int .Values.replicaCount) 1) }}
          # These two ask slicewise, without which this kube-scheduler can place no pod. When the
          # kubelet stops it, it gives up its lease, and a standby takes over.
          livenessProbe:
            httpGet: {path: /readyz, port: 10289}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 4
            terminationGracePeriodSeconds: 3
          # The kubelet restarts it at once, and it may then take the lease again.
          startupProbe:
            httpGet: {path: /readyz, port: 10289}
            periodSeconds: 1
            timeoutSeconds: 1
            failureThreshold: 2
            terminationGracePeriodSeconds: 3
          {{- else }}
          livenessProbe:
            httpGet: {path: /healthz, port: scheduler, scheme: HTTPS}
            initialDelaySeconds: 15
            timeoutSeconds: 5
            failureThreshold: 8
          {{- end }}
          resources:
            {{- toYaml .Values.kubeScheduler.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scheduler-config, mountPath: /etc/kube-scheduler, readOnly: true}
      volumes:
        {{- with include "slicewise.prometheus.volumes" . | trim }}
        {{- . | nindent 8 }}
        {{- end }}
        - name: config
          configMap:
            name: {{ include "slicewise.fullname" . }}
        - name: scheduler-config
          configMap:
            name: {{ include "slicewise.fullname" . }}-scheduler

# Not a static pod, which could have neither a service account nor a ConfigMap.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: slicewise-extender
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: slicewise
      app.kubernetes.io/component: extender
  template:
    metadata:
      labels:
        app.kubernetes.io/name: slicewise
        app.kubernetes.io/component: extender
    spec:
      serviceAccountName: slicewise-extender
      # kube-scheduler is on the host's network, and calls its loopback.
      hostNetwork: true
      priorityClassName: system-cluster-critical
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        # It may call the webhooks, so it is not the usual one of other images.
        runAsUser: 10288
        runAsGroup: 10288
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: slicewise
          image: slicewise:0.3.0
          args:
            - serve
            - --config=/etc/slicewise/slicewise.yaml
            - --listen=127.0.0.1:10288
            # Loopback is the host's. kubeadm runs kube-scheduler as root.
            - --allowed-user=0
            - --metrics-listen=[$(POD_IP)]:10289
            - --log-format=json
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 10289}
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
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/slicewise, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: slicewise-extender

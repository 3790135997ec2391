# Generated from deploy/helm/slicewise by `make manifests`. Do not edit.
---
# Source: slicewise/templates/poddisruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slicewise
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: slicewise
      app.kubernetes.io/instance: "slicewise"
---
# Source: slicewise/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicewise
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
---
# Source: slicewise/templates/configmaps.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicewise
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
data:
  slicewise.yaml: |
    apiVersion: slicewise/v1
---
# Source: slicewise/templates/configmaps.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicewise-scheduler
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
data:
  kube-scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    extenders:
    - filterVerb: filter
      httpTimeout: 2s
      ignorable: true
      nodeCacheCapable: true
      preemptVerb: preempt
      prioritizeVerb: prioritize
      urlPrefix: http://127.0.0.1:10288
      weight: 10
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: slicewise
      resourceNamespace: slicewise
    percentageOfNodesToScore: 100
    profiles:
    - pluginConfig:
      - args:
          minCandidateNodesPercentage: 100
        name: DefaultPreemption
      schedulerName: slicewise
---
# Source: slicewise/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicewise:slicewise:reader
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # By name, and not in a Role: the GPU Operator's namespace may not exist yet.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["device-plugin-configs"]
    verbs: [list, watch]
  # For wakePods.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
# Source: slicewise/templates/scheduler-role.yaml
# What system:kube-scheduler and system:volume-scheduler grant in Kubernetes 1.34, less their rights
# to leases, with which this account could stop the default scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicewise:slicewise:scheduler
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
rules:
  # Seeing the cluster.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, replicationcontrollers, services]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  # Binding, preempting and saying why.
  - apiGroups: [""]
    resources: [bindings, pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch, update]
  # Volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  # DRA.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  # Checking who asks for kube-scheduler's metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Source: slicewise/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicewise:slicewise:reader
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slicewise:slicewise:reader
subjects:
  - kind: ServiceAccount
    name: slicewise
    namespace: "slicewise"
---
# Source: slicewise/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicewise:slicewise:scheduler
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slicewise:slicewise:scheduler
subjects:
  - kind: ServiceAccount
    name: slicewise
    namespace: "slicewise"
---
# Source: slicewise/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicewise-lease
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["slicewise"]
    verbs: [get, update]
  # Creation cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
# Source: slicewise/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicewise-lease
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: slicewise-lease
subjects:
  - kind: ServiceAccount
    name: slicewise
    namespace: "slicewise"
---
# Source: slicewise/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slicewise
  namespace: "slicewise"
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  # A replica that cannot start, as with a bad config, never replaces one that works.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: slicewise
      app.kubernetes.io/instance: "slicewise"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: slicewise
        app.kubernetes.io/instance: "slicewise"
        app.kubernetes.io/version: "0.1.0"
      annotations:
        kubectl.kubernetes.io/default-container: slicewise
        checksum/kube-scheduler: 88123489b8b1c096a12874c14588e78787cd3887a3fdf62a040b74b0ab3de08f
        checksum/slicewise: 4a9e86aac17130c582a61cd78c598eaa698f1ab1292fbc0f73f66d9caff98d0b
    spec:
      serviceAccountName: slicewise
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: slicewise
                    app.kubernetes.io/instance: "slicewise"
      initContainers:
        # A sidecar: it knows the cluster before kube-scheduler starts, and stops after it.
        - name: slicewise
          restartPolicy: Always
          image: "slicewise:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/slicewise/slicewise.yaml
            - --listen=127.0.0.1:10288
            - --metrics-listen=[$(POD_IP)]:10289
            - --log-level=info
            - --log-format=json
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 10289}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/slicewise, readOnly: true}
      containers:
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/kube-scheduler/kube-scheduler.yaml
            - --bind-address=$(POD_IP)
            - --secure-port=10259
            # Its port takes no client certificates, so it needs no rights in kube-system.
            - --authentication-skip-lookup=true
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: scheduler, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: scheduler, scheme: HTTPS}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: scheduler, scheme: HTTPS}
            initialDelaySeconds: 15
            timeoutSeconds: 5
            failureThreshold: 8
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scheduler-config, mountPath: /etc/kube-scheduler, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: slicewise
        - name: scheduler-config
          configMap:
            name: slicewise-scheduler

# Generated from deploy/helm/slicewise by `make manifests`. Do not edit.
---
# Source: slicewise/templates/priorityclass.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: slicewise.slicewise.slicewise
  labels:
    app.kubernetes.io/name: slicewise
    app.kubernetes.io/instance: "slicewise"
    app.kubernetes.io/version: "0.3.0"
description: Keeps workloads from preempting their scheduler.
# The highest that a class outside the system's can have.
value: 1000000000
# Nor does the scheduler evict a workload to start.
preemptionPolicy: Never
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
data:
  kube-scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    extenders:
    - filterVerb: filter
      httpTimeout: 2s
      ignorable: false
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
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, resourceflavors, workloads]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
        app.kubernetes.io/version: "0.3.0"
      annotations:
        kubectl.kubernetes.io/default-container: slicewise
        checksum/kube-scheduler: 79bf05b255094b3401e81c954434575c278325b5433e72741eab8866560fc7fa
        checksum/slicewise: 4a9e86aac17130c582a61cd78c598eaa698f1ab1292fbc0f73f66d9caff98d0b
    spec:
      # Its own scheduler could not place it while slicewise is down.
      schedulerName: default-scheduler
      serviceAccountName: slicewise
      priorityClassName: "slicewise.slicewise.slicewise"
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
          image: "slicewise:0.3.0"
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
          # GPU pods wait for a frozen one, which would not act on SIGTERM.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 4
            terminationGracePeriodSeconds: 2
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

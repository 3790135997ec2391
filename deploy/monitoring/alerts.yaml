# Prometheus alert rules for slicewise. docs/operations.md explains the metrics.
#
# Every replica reports the whole cluster, so rules about the cluster take the maximum over them.
groups:
  - name: slicewise
    rules:
      - alert: SlicewiseDown
        expr: absent(slicewise_cache_synced{job!="slicewise-admission"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No slicewise replica is ready.
          description: >-
            GPU pods wait, or if you fail open are placed without their slicewise/
            annotations. Check the replicas' logs and that they are scraped.

      - alert: SlicewiseReplicaDown
        # The default scheduler, and one that fails open, keep their lease without slicewise.
        expr: up == 0 and on (job, instance, pod) last_over_time(slicewise_build_info[7d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped answering."
          description: If its kube-scheduler leads, pods get no help from slicewise. Check its log.

      - alert: SlicewiseReplicaNotReady
        expr: slicewise_cache_synced == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not read the cluster."
          description: Its log says why. Check its credentials and its right to list nodes and pods.

      - alert: SlicewiseCacheStale
        # Even a quiet watch is renewed every minute.
        expr: slicewise_cache_age_seconds{resource=~"nodes|pods"} > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost track of {{ $labels.resource }}."
          description: It answers from the last state that it saw. Check its way to the API server.

      - alert: SlicewiseSkippingObjects
        expr: increase(slicewise_cache_skipped_objects_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read some {{ $labels.resource }}."
          description: Its books leave them out. The log says why; limits.objectBytes may be too low.

      - alert: SlicewiseRequestErrors
        expr: >-
          rate(slicewise_request_errors_total{verb!="other"}[5m])
          / rate(slicewise_requests_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of {{ $labels.verb }} calls."
          description: Those pods get no help from slicewise. Look for "request refused" in its log.

      - alert: SlicewiseSlow
        expr: >-
          histogram_quantile(0.99,
          rate(slicewise_request_duration_seconds_bucket{verb!="other"}[5m])) > 1.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.verb }} calls to {{ $labels.instance }} are close to timing out."
          description: kube-scheduler gives up after httpTimeout. Check for CPU throttling.

      - alert: SlicewiseReservationsWrong
        expr: >-
          sum without (outcome) (increase(slicewise_reservations_total{outcome="wrong"}[1h]))
          > 20 +
          sum without (outcome) (increase(slicewise_reservations_total{outcome="right"}[1h]))
        for: 30m
        labels: {severity: info}
        annotations:
          summary: kube-scheduler overrules {{ $labels.instance }} more often than not.
          description: Unless pods' own preferences explain it, raise the extender's weight.

      - alert: SlicewisePodsInBreach
        expr: max without (instance, pod) (slicewise_pods_in_breach) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pods in breach of their GPU needs ({{ $labels.reason }}): {{ $value }}."
          description: slicewise did not place them, or their node has changed. Recreate them.

      - alert: SlicewiseGPUsStranded
        expr: >-
          sum without (mode, cause) (max without (instance, pod) (slicewise_gpus_stranded)) >= 2
          and
          sum without (mode, cause) (max without (instance, pod) (slicewise_gpus_stranded))
          > 0.25 * sum without (mode)
          (max without (instance, pod) (slicewise_gpus_free + slicewise_gpus_used))
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Over a quarter of the GPUs are idle where the usual pods cannot use them.
          description: The cause label of slicewise_gpus_stranded says why.

      - alert: SlicewiseKubeletRejectsPods
        expr: max without (instance, pod) (slicewise_node_rejected_pods) >= 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The kubelet of {{ $labels.node }} keeps rejecting pods."
          description: "{{ $labels.reason }}: {{ $labels.message }}"

      - alert: SlicewiseMeasurementsFailing
        expr: slicewise_prometheus_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read GPU use from Prometheus."
          description: It ranks nodes by counting pods meanwhile. Its log says why.

      - alert: SlicewiseMeasurementsMissing
        # A new node's exporter starts some minutes after its GPUs appear.
        expr: >-
          max without (instance, pod) (slicewise_nodes_unmeasured and slicewise_prometheus_up == 1) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "GPU nodes without fresh measurements: {{ $value }}."
          description: They are ranked by counting pods. Run doctor, and check their dcgm-exporter.

      - alert: SlicewiseConfigRejected
        expr: slicewise_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejects its config file."
          description: It runs on the last good one, but would not restart. Run check-config.

      - alert: SlicewiseCertificateExpiring
        expr: slicewise_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.listener }} certificate of {{ $labels.instance }} expires soon."
          description: Under a week is left. Replace the files; no restart is needed.

      - alert: SlicewiseClientsDenied
        expr: rate(slicewise_tls_denied_clients_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning a client away."
          description: If it is kube-scheduler, pods get no help. Look for "client denied" in the log.

      - alert: SlicewiseRebalanceFailing
        expr: >-
          sum without (outcome) (increase(slicewise_rebalance_plans_total{outcome!="done"}[1h])) > 2.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps stopping before its plans are done."
          description: Pods may be evicted for nothing, or not be helped. Its log says why it stopped.

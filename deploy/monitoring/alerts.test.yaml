# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]

tests:
  - name: SlicewiseDown, where one ready replica is enough, but not the webhook's
    interval: 1m
    input_series:
      - series: slicewise_cache_synced{instance="a"}
        values: 1x10 stale
      - series: slicewise_cache_synced{instance="b"}
        values: 0x30
      - series: slicewise_cache_synced{job="slicewise-admission",instance="c"}
        values: 1x30
    alert_rule_test:
      - {alertname: SlicewiseDown, eval_time: 15m}
      - alertname: SlicewiseDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No slicewise replica is ready.
              description: >-
                GPU pods wait, or if you fail open are placed without their slicewise/
                annotations. Check the replicas' logs and that they are scraped.

  - name: SlicewiseReplicaDown, though the standby is ready, and not for the job's other targets
    interval: 1m
    input_series:
      - series: up{job="pods",instance="leader"}
        values: 1x10 0x120
      - series: slicewise_build_info{job="pods",instance="leader",version="1"}
        values: 1x10 stale
      - series: up{job="pods",instance="standby"}
        values: 1x130
      - series: slicewise_build_info{job="pods",instance="standby",version="1"}
        values: 1x130
      - series: up{job="pods",instance="another-program"}
        values: 0x130
    alert_rule_test:
      - {alertname: SlicewiseReplicaDown, eval_time: 15m}
      - alertname: SlicewiseReplicaDown
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: critical, job: pods, instance: leader}
            exp_annotations:
              summary: leader has stopped answering.
              description: >-
                If its kube-scheduler leads, pods get no help from slicewise. Check its log.

  - name: SlicewiseReplicaNotReady, where a slow start is no fault
    interval: 1m
    input_series:
      - series: slicewise_cache_synced{instance="a"}
        values: 0x30
      - series: slicewise_cache_synced{instance="b"}
        values: 0x5 1x25
    alert_rule_test:
      - {alertname: SlicewiseReplicaNotReady, eval_time: 9m}
      - alertname: SlicewiseReplicaNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has not read the cluster.
              description: >-
                Its log says why. Check its credentials and its right to list nodes and pods.

  - name: SlicewiseCacheStale, where the optional ConfigMap does not count
    interval: 1m
    input_series:
      - series: slicewise_cache_age_seconds{instance="a",resource="pods"}
        values: 0+60x30
      - series: slicewise_cache_age_seconds{instance="a",resource="configmaps"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: SlicewiseCacheStale, eval_time: 5m}
      - alertname: SlicewiseCacheStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, resource: pods}
            exp_annotations:
              summary: a has lost track of pods.
              description: >-
                It answers from the last state that it saw. Check its way to the API server.

  - name: SlicewiseSkippingObjects, where old skips do not count
    interval: 1m
    input_series:
      - series: slicewise_cache_skipped_objects_total{instance="a",resource="pods"}
        values: 0x10 1x10
      - series: slicewise_cache_skipped_objects_total{instance="b",resource="pods"}
        values: 7x20
    alert_rule_test:
      - {alertname: SlicewiseSkippingObjects, eval_time: 9m}
      - alertname: SlicewiseSkippingObjects
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, resource: pods}
            exp_annotations:
              summary: a cannot read some pods.
              description: >-
                Its books leave them out. The log says why; limits.objectBytes may be too low.

  - name: SlicewiseRequestErrors, where rare errors and stray paths do not count
    interval: 1m
    input_series:
      - series: slicewise_requests_total{instance="a",verb="filter"}
        values: 0+100x30
      - series: slicewise_request_errors_total{instance="a",verb="filter"}
        values: 0+10x30
      - series: slicewise_requests_total{instance="b",verb="filter"}
        values: 0+100x30
      - series: slicewise_request_errors_total{instance="b",verb="filter"}
        values: 0+1x30
      - series: slicewise_requests_total{instance="a",verb="other"}
        values: 0+100x30
      - series: slicewise_request_errors_total{instance="a",verb="other"}
        values: 0+100x30
    alert_rule_test:
      - {alertname: SlicewiseRequestErrors, eval_time: 9m}
      - alertname: SlicewiseRequestErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, verb: filter}
            exp_annotations:
              summary: a fails over 5% of filter calls.
              description: >-
                Those pods get no help from slicewise. Look for "request refused" in its log.

  - name: SlicewiseSlow, where a wait of one second is allowed
    interval: 1m
    input_series:
      - series: slicewise_request_duration_seconds_bucket{instance="a",verb="filter",le="1"}
        values: 0+90x30
      - series: slicewise_request_duration_seconds_bucket{instance="a",verb="filter",le="2"}
        values: 0+100x30
      - series: slicewise_request_duration_seconds_bucket{instance="a",verb="filter",le="+Inf"}
        values: 0+100x30
      - series: slicewise_request_duration_seconds_bucket{instance="b",verb="filter",le="1"}
        values: 0+100x30
      - series: slicewise_request_duration_seconds_bucket{instance="b",verb="filter",le="2"}
        values: 0+100x30
      - series: slicewise_request_duration_seconds_bucket{instance="b",verb="filter",le="+Inf"}
        values: 0+100x30
    alert_rule_test:
      - {alertname: SlicewiseSlow, eval_time: 9m}
      - alertname: SlicewiseSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, verb: filter}
            exp_annotations:
              summary: filter calls to a are close to timing out.
              description: >-
                kube-scheduler gives up after httpTimeout. Check for CPU throttling.

  - name: SlicewiseReservationsWrong, where a few wrong guesses are normal
    interval: 1m
    input_series:
      - series: slicewise_reservations_total{instance="a",outcome="wrong"}
        values: 0+5x90
      - series: slicewise_reservations_total{instance="a",outcome="right"}
        values: 0+1x90
      - series: slicewise_reservations_total{instance="b",outcome="wrong"}
        values: 0+5x90
      - series: slicewise_reservations_total{instance="b",outcome="right"}
        values: 0+50x90
    alert_rule_test:
      - {alertname: SlicewiseReservationsWrong, eval_time: 30m}
      - alertname: SlicewiseReservationsWrong
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: kube-scheduler overrules a more often than not.
              description: >-
                Unless pods' own preferences explain it, raise the extender's weight.

  - name: SlicewisePodsInBreach, where two replicas raise one alert
    interval: 1m
    input_series:
      - series: slicewise_pods_in_breach{instance="a",reason="wrong_mode"}
        values: 2x30
      - series: slicewise_pods_in_breach{instance="b",reason="wrong_mode"}
        values: 2x30
      - series: slicewise_pods_in_breach{instance="a",reason="too_many_sharers"}
        values: 0x30
    alert_rule_test:
      - {alertname: SlicewisePodsInBreach, eval_time: 14m}
      - alertname: SlicewisePodsInBreach
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, reason: wrong_mode}
            exp_annotations:
              summary: "Pods in breach of their GPU needs (wrong_mode): 2."
              description: >-
                slicewise did not place them, or their node has changed. Recreate them.

  - name: SlicewiseGPUsStranded, where replicas are not added up
    interval: 1m
    input_series:
      - series: slicewise_gpus_stranded{instance="a",mode="whole",cause="scattered"}
        values: 3x400 5x400
      - series: slicewise_gpus_free{instance="a",mode="whole"}
        values: 6x800
      - series: slicewise_gpus_used{instance="a",mode="whole"}
        values: 10x800
      - series: slicewise_gpus_stranded{instance="b",mode="whole",cause="scattered"}
        values: 3x400 5x400
      - series: slicewise_gpus_free{instance="b",mode="whole"}
        values: 6x800
      - series: slicewise_gpus_used{instance="b",mode="whole"}
        values: 10x800
    alert_rule_test:
      - {alertname: SlicewiseGPUsStranded, eval_time: 7h}
      - alertname: SlicewiseGPUsStranded
        eval_time: 13h
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Over a quarter of the GPUs are idle where the usual pods cannot use them.
              description: >-
                The cause label of slicewise_gpus_stranded says why.

  - name: SlicewiseConfigRejected, where a quick correction is no fault
    interval: 1m
    input_series:
      - series: slicewise_config_last_reload_successful{instance="a"}
        values: 0x30
      - series: slicewise_config_last_reload_successful{instance="b"}
        values: 0x2 1x28
    alert_rule_test:
      - {alertname: SlicewiseConfigRejected, eval_time: 4m}
      - alertname: SlicewiseConfigRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a rejects its config file.
              description: >-
                It runs on the last good one, but would not restart. Run check-config.

  - name: SlicewiseCertificateExpiring, where a week and ten minutes are left at the start
    interval: 1m
    input_series:
      - series: slicewise_tls_certificate_expiry_timestamp_seconds{instance="a",listener="main"}
        values: 605400x30
    alert_rule_test:
      - {alertname: SlicewiseCertificateExpiring, eval_time: 15m}
      - alertname: SlicewiseCertificateExpiring
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, listener: main}
            exp_annotations:
              summary: The main certificate of a expires soon.
              description: >-
                Under a week is left. Replace the files; no restart is needed.

  - name: SlicewiseClientsDenied, where one denial is no fault
    interval: 1m
    input_series:
      - series: slicewise_tls_denied_clients_total{instance="a"}
        values: 0+3x30
      - series: slicewise_tls_denied_clients_total{instance="b"}
        values: 0 1x30
    alert_rule_test:
      - {alertname: SlicewiseClientsDenied, eval_time: 10m}
      - alertname: SlicewiseClientsDenied
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps turning a client away.
              description: >-
                If it is kube-scheduler, pods get no help. Look for "client denied" in the log.

  - name: SlicewiseKubeletRejectsPods, once for all replicas, where one rejection is no fault
    interval: 1m
    input_series:
      - series: slicewise_node_rejected_pods{instance="a",node="lost",reason="Lost",message="Xid 79"}
        values: 1 2x5
      - series: slicewise_node_rejected_pods{instance="b",node="lost",reason="Lost",message="Xid 79"}
        values: 1 2x5
      - series: slicewise_node_rejected_pods{instance="a",node="fine",reason="OutOfcpu",message=""}
        values: 1x6
    alert_rule_test:
      - {alertname: SlicewiseKubeletRejectsPods, eval_time: 1m}
      - alertname: SlicewiseKubeletRejectsPods
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, node: lost, reason: Lost, message: Xid 79}
            exp_annotations:
              summary: The kubelet of lost keeps rejecting pods.
              description: "Lost: Xid 79"

  - name: SlicewiseRebalanceFailing, where one plan that stops is no fault
    interval: 1m
    input_series:
      - series: slicewise_rebalance_plans_total{instance="a",outcome="stopped"}
        values: 0 1 2x20
      - series: slicewise_rebalance_plans_total{instance="a",outcome="failed"}
        values: 0 1x21
      - series: slicewise_rebalance_plans_total{instance="b",outcome="stopped"}
        values: 0 1x21
      - series: slicewise_rebalance_plans_total{instance="b",outcome="done"}
        values: 0+1x22
    alert_rule_test:
      - alertname: SlicewiseRebalanceFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps stopping before its plans are done.
              description: >-
                Pods may be evicted for nothing, or not be helped. Its log says why it stopped.

  - name: SlicewiseMeasurementsFailing, where a short failure is no fault
    interval: 1m
    input_series:
      - series: slicewise_prometheus_up{instance="a"}
        values: 1 0x40
      - series: slicewise_nodes_unmeasured{instance="a"}
        values: 0 9x40
      - series: slicewise_prometheus_up{instance="b"}
        values: 1 0x5 1x35
    alert_rule_test:
      - {alertname: SlicewiseMeasurementsFailing, eval_time: 6m}
      - {alertname: SlicewiseMeasurementsMissing, eval_time: 40m}
      - alertname: SlicewiseMeasurementsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a cannot read GPU use from Prometheus.
              description: It ranks nodes by counting pods meanwhile. Its log says why.

  - name: SlicewiseMeasurementsMissing, once for all replicas
    interval: 1m
    input_series:
      - series: slicewise_prometheus_up{instance="a"}
        values: 1x40
      - series: slicewise_prometheus_up{instance="b"}
        values: 1x40
      - series: slicewise_nodes_unmeasured{instance="a"}
        values: 0 2x39
      - series: slicewise_nodes_unmeasured{instance="b"}
        values: 0 2x39
    alert_rule_test:
      - {alertname: SlicewiseMeasurementsMissing, eval_time: 20m}
      - alertname: SlicewiseMeasurementsMissing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "GPU nodes without fresh measurements: 2."
              description: They are ranked by counting pods. Run doctor, and check their dcgm-exporter.

# Copied from config/kube-scheduler.yaml by `make manifests`. Do not edit.
# kube-scheduler with slicewise beside it on loopback, at the recommended settings.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf

# An extender sees only the nodes that kube-scheduler samples.
percentageOfNodesToScore: 100

profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      # Candidates are sampled before slicewise can veto those that the pod cannot use.
      - name: DefaultPreemption
        args:
          minCandidateNodesPercentage: 100

extenders:
  - urlPrefix: http://127.0.0.1:10288
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    # One point of ours is then worth 100 of kube-scheduler's. Our favourite leads by five, which
    # outweighs its taste for empty nodes and its default spreading.
    weight: 10
    nodeCacheCapable: true
    # Pods go on being scheduled while slicewise is down; their annotations lapse meanwhile.
    ignorable: true
    # Above timeouts.settle plus timeouts.confirm in slicewise.yaml.
    httpTimeout: 2s

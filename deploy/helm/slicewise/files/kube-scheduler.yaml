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

# The first entry is for pods that request a GPU resource in its list, and the second for all pods.
extenders:
  - urlPrefix: http://127.0.0.1:10288
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    # One point of ours is then worth 100 of kube-scheduler's. Our favourite leads by five, which
    # outweighs its taste for empty nodes and its default spreading.
    weight: 10
    nodeCacheCapable: true
    # These pods wait while slicewise is down, so that none lands against its stated needs.
    ignorable: false
    # Above timeouts.settle plus timeouts.confirm in slicewise.yaml.
    httpTimeout: 2s
    # It takes no wildcards. A node may be repartitioned or shared at any time, so all are here.
    # A pod whose GPUs come only from DRA claims is matched by requesting 0 of slicewise/managed.
    managedResources:
      - name: nvidia.com/gpu
      - name: nvidia.com/gpu.shared
      - name: nvidia.com/mig-1g.5gb
      - name: nvidia.com/mig-1g.5gb.me
      - name: nvidia.com/mig-1g.5gb.me.shared
      - name: nvidia.com/mig-1g.5gb.shared
      - name: nvidia.com/mig-1g.6gb
      - name: nvidia.com/mig-1g.6gb.me
      - name: nvidia.com/mig-1g.6gb.me.shared
      - name: nvidia.com/mig-1g.6gb.shared
      - name: nvidia.com/mig-1g.10gb
      - name: nvidia.com/mig-1g.10gb.me
      - name: nvidia.com/mig-1g.10gb.me.shared
      - name: nvidia.com/mig-1g.10gb.shared
      - name: nvidia.com/mig-1g.12gb
      - name: nvidia.com/mig-1g.12gb.me
      - name: nvidia.com/mig-1g.12gb.me.shared
      - name: nvidia.com/mig-1g.12gb.shared
      - name: nvidia.com/mig-1g.16gb
      - name: nvidia.com/mig-1g.16gb-me
      - name: nvidia.com/mig-1g.16gb-me.shared
      - name: nvidia.com/mig-1g.16gb.gfx
      - name: nvidia.com/mig-1g.16gb.gfx.shared
      - name: nvidia.com/mig-1g.16gb.me.all
      - name: nvidia.com/mig-1g.16gb.me.all.shared
      - name: nvidia.com/mig-1g.16gb.shared
      - name: nvidia.com/mig-1g.18gb
      - name: nvidia.com/mig-1g.18gb.me
      - name: nvidia.com/mig-1g.18gb.me.shared
      - name: nvidia.com/mig-1g.18gb.shared
      - name: nvidia.com/mig-1g.20gb
      - name: nvidia.com/mig-1g.20gb.shared
      - name: nvidia.com/mig-1g.23gb
      - name: nvidia.com/mig-1g.23gb.me
      - name: nvidia.com/mig-1g.23gb.me.shared
      - name: nvidia.com/mig-1g.23gb.shared
      - name: nvidia.com/mig-1g.24gb
      - name: nvidia.com/mig-1g.24gb-me
      - name: nvidia.com/mig-1g.24gb-me.shared
      - name: nvidia.com/mig-1g.24gb.gfx
      - name: nvidia.com/mig-1g.24gb.gfx.shared
      - name: nvidia.com/mig-1g.24gb.me
      - name: nvidia.com/mig-1g.24gb.me.all
      - name: nvidia.com/mig-1g.24gb.me.all.shared
      - name: nvidia.com/mig-1g.24gb.me.shared
      - name: nvidia.com/mig-1g.24gb.shared
      - name: nvidia.com/mig-1g.34gb
      - name: nvidia.com/mig-1g.34gb.me
      - name: nvidia.com/mig-1g.34gb.me.shared
      - name: nvidia.com/mig-1g.34gb.shared
      - name: nvidia.com/mig-1g.35gb
      - name: nvidia.com/mig-1g.35gb.me
      - name: nvidia.com/mig-1g.35gb.me.shared
      - name: nvidia.com/mig-1g.35gb.shared
      - name: nvidia.com/mig-1g.36gb
      - name: nvidia.com/mig-1g.36gb.shared
      - name: nvidia.com/mig-1g.45gb
      - name: nvidia.com/mig-1g.45gb.shared
      - name: nvidia.com/mig-1g.47gb
      - name: nvidia.com/mig-1g.47gb.shared
      - name: nvidia.com/mig-1g.67gb
      - name: nvidia.com/mig-1g.67gb.shared
      - name: nvidia.com/mig-1g.70gb
      - name: nvidia.com/mig-1g.70gb.shared
      - name: nvidia.com/mig-2g.10gb
      - name: nvidia.com/mig-2g.10gb.shared
      - name: nvidia.com/mig-2g.12gb
      - name: nvidia.com/mig-2g.12gb.me
      - name: nvidia.com/mig-2g.12gb.me.shared
      - name: nvidia.com/mig-2g.12gb.shared
      - name: nvidia.com/mig-2g.20gb
      - name: nvidia.com/mig-2g.20gb.shared
      - name: nvidia.com/mig-2g.24gb
      - name: nvidia.com/mig-2g.24gb.shared
      - name: nvidia.com/mig-2g.32gb
      - name: nvidia.com/mig-2g.32gb.gfx
      - name: nvidia.com/mig-2g.32gb.gfx.shared
      - name: nvidia.com/mig-2g.32gb.shared
      - name: nvidia.com/mig-2g.35gb
      - name: nvidia.com/mig-2g.35gb.shared
      - name: nvidia.com/mig-2g.36gb
      - name: nvidia.com/mig-2g.36gb.shared
      - name: nvidia.com/mig-2g.45gb
      - name: nvidia.com/mig-2g.45gb.shared
      - name: nvidia.com/mig-2g.47gb
      - name: nvidia.com/mig-2g.47gb.shared
      - name: nvidia.com/mig-2g.48gb
      - name: nvidia.com/mig-2g.48gb-me
      - name: nvidia.com/mig-2g.48gb-me.shared
      - name: nvidia.com/mig-2g.48gb.gfx
      - name: nvidia.com/mig-2g.48gb.gfx.shared
      - name: nvidia.com/mig-2g.48gb.me.all
      - name: nvidia.com/mig-2g.48gb.me.all.shared
      - name: nvidia.com/mig-2g.48gb.shared
      - name: nvidia.com/mig-2g.67gb
      - name: nvidia.com/mig-2g.67gb.shared
      - name: nvidia.com/mig-2g.70gb
      - name: nvidia.com/mig-2g.70gb.shared
      - name: nvidia.com/mig-3g.20gb
      - name: nvidia.com/mig-3g.20gb.shared
      - name: nvidia.com/mig-3g.40gb
      - name: nvidia.com/mig-3g.40gb.shared
      - name: nvidia.com/mig-3g.47gb
      - name: nvidia.com/mig-3g.47gb.shared
      - name: nvidia.com/mig-3g.48gb
      - name: nvidia.com/mig-3g.48gb.shared
      - name: nvidia.com/mig-3g.71gb
      - name: nvidia.com/mig-3g.71gb.shared
      - name: nvidia.com/mig-3g.72gb
      - name: nvidia.com/mig-3g.72gb.shared
      - name: nvidia.com/mig-3g.90gb
      - name: nvidia.com/mig-3g.90gb.shared
      - name: nvidia.com/mig-3g.93gb
      - name: nvidia.com/mig-3g.93gb.shared
      - name: nvidia.com/mig-3g.95gb
      - name: nvidia.com/mig-3g.95gb.shared
      - name: nvidia.com/mig-3g.135gb
      - name: nvidia.com/mig-3g.135gb.shared
      - name: nvidia.com/mig-3g.139gb
      - name: nvidia.com/mig-3g.139gb.shared
      - name: nvidia.com/mig-4g.20gb
      - name: nvidia.com/mig-4g.20gb.shared
      - name: nvidia.com/mig-4g.24gb
      - name: nvidia.com/mig-4g.24gb.shared
      - name: nvidia.com/mig-4g.40gb
      - name: nvidia.com/mig-4g.40gb.shared
      - name: nvidia.com/mig-4g.47gb
      - name: nvidia.com/mig-4g.47gb.shared
      - name: nvidia.com/mig-4g.48gb
      - name: nvidia.com/mig-4g.48gb.shared
      - name: nvidia.com/mig-4g.71gb
      - name: nvidia.com/mig-4g.71gb.shared
      - name: nvidia.com/mig-4g.72gb
      - name: nvidia.com/mig-4g.72gb.shared
      - name: nvidia.com/mig-4g.90gb
      - name: nvidia.com/mig-4g.90gb.shared
      - name: nvidia.com/mig-4g.93gb
      - name: nvidia.com/mig-4g.93gb.shared
      - name: nvidia.com/mig-4g.95gb
      - name: nvidia.com/mig-4g.95gb.shared
      - name: nvidia.com/mig-4g.96gb
      - name: nvidia.com/mig-4g.96gb.gfx
      - name: nvidia.com/mig-4g.96gb.gfx.shared
      - name: nvidia.com/mig-4g.96gb.shared
      - name: nvidia.com/mig-4g.135gb
      - name: nvidia.com/mig-4g.135gb.shared
      - name: nvidia.com/mig-4g.139gb
      - name: nvidia.com/mig-4g.139gb.shared
      - name: nvidia.com/mig-7g.40gb
      - name: nvidia.com/mig-7g.40gb.shared
      - name: nvidia.com/mig-7g.80gb
      - name: nvidia.com/mig-7g.80gb.shared
      - name: nvidia.com/mig-7g.94gb
      - name: nvidia.com/mig-7g.94gb.shared
      - name: nvidia.com/mig-7g.96gb
      - name: nvidia.com/mig-7g.96gb.shared
      - name: nvidia.com/mig-7g.141gb
      - name: nvidia.com/mig-7g.141gb.shared
      - name: nvidia.com/mig-7g.144gb
      - name: nvidia.com/mig-7g.144gb.shared
      - name: nvidia.com/mig-7g.180gb
      - name: nvidia.com/mig-7g.180gb.shared
      - name: nvidia.com/mig-7g.186gb
      - name: nvidia.com/mig-7g.186gb.shared
      - name: nvidia.com/mig-7g.189gb
      - name: nvidia.com/mig-7g.189gb.shared
      - name: nvidia.com/mig-7g.269gb
      - name: nvidia.com/mig-7g.269gb.shared
      - name: nvidia.com/mig-7g.278gb
      - name: nvidia.com/mig-7g.278gb.shared
      - name: slicewise/managed
  # Scores pods without GPUs, and filters those with a GPU resource that the list lacks.
  - urlPrefix: http://127.0.0.1:10288
    filterVerb: unlisted/filter
    prioritizeVerb: unlisted/prioritize
    preemptVerb: unlisted/preempt
    weight: 10
    nodeCacheCapable: true
    # They go on while slicewise is down, and lose two time-outs each to one that is frozen.
    ignorable: true
    httpTimeout: 200ms

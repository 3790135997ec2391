# Ours.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 50 # large cluster

profiles:
  - schedulerName: batch
    pluginConfig:
      - {name: DefaultPreemption, args: {}}
extenders:
  - urlPrefix: http://127.0.0.1:10288 # managed by slicewise

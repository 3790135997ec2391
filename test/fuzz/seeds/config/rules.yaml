apiVersion: slicewise/v1
podRules:
  - match: {namespaces: [default], priorityClasses: [low], labels: {team: [a, b]}}
    defaults: &small {accept: [mig, time-sliced], gpuMemory: 4Gi, maxSharers: "4"}
    bounds: {accept: mig, maxGpuMemory: 24Gi, minSharers: 2}
  - defaults: {<<: *small, sharingPolicy: pack}
nodeRules:
  - {mode: mps, replicas: 2, deviceMemory: 24Gi, cardFraction: 0.5, allocationPolicy: packed}

apiVersion: slicewise/v1
observeOnly: no
weights: {fragmentation: 2, footprint: 0.5, pressure: 1e2}
pressureCurve: [{sharers: 1, cost: 0}, {sharers: 4, cost: 0.7}]
scoreStep: 0.05
severalReplicas: refuse
devicePlugin: {namespace: gpu, configMap: "", defaultKey: four}
limits: {requestBytes: 1Mi, shapes: 64, reservations: 100}
timeouts: {reservation: 1m30s, confirm: 200ms}

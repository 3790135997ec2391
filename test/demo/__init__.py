"""`make demo`: the same pods through a stock kube-scheduler and one with slicewise."""

"""What the tests of `rebalance` share."""

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/slicewise-rebalance"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
EVENTS = "/api/v1/namespaces/default/events"
AT_ONCE = ("--min-wait", "0")


def movable(manifest, value="true"):
    manifest["metadata"].setdefault("annotations", {})["slicewise/movable"] = value
    return manifest


def moves(cluster):
    events = cluster.api.get(f"{EVENTS}?fieldSelector=reason%3DRebalanced")["items"]
    return {event["involvedObject"]["name"]: event["message"] for event in events}


def steps(report):
    return [step["step"] for step in report["steps"]]

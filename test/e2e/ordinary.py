"""Nodes and pods as an ordinary cluster has them: with the GPU taint, and in zones."""

from harness import pod, whole_node
from harness.nodes import ZONE, tainted
from harness.pods import tolerating

HOSTNAME = "kubernetes.io/hostname"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def gpu_node(name, gpus=8, labels=None, **options):
    """The first letter of its name is its zone."""
    return tainted(whole_node(name, gpus, labels={ZONE: name[0], **(labels or {})}, **options))


def gpu_pod(name, gpus=1, **options):
    return tolerating(pod(name, gpus, **options))


def six_nodes():
    return [gpu_node(zone + number) for zone in "abc" for number in "12"]


def zones_of(nodes):
    return {node[0] for node in nodes}


def near(app, key=HOSTNAME, kind="podAffinity", weight=1, **term):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **term}
    return {"affinity": {kind: {PREFERRED: [{"weight": weight, "podAffinityTerm": term}]}}}


def apart(app, key=HOSTNAME):
    return near(app, key, "podAntiAffinity")


def spread(app, key):
    constraint = {
        "labelSelector": {"matchLabels": {"app": app}},
        "topologyKey": key,
        "maxSkew": 1,
        "whenUnsatisfiable": "ScheduleAnyway",
    }
    return {"topologySpreadConstraints": [constraint]}


def preferring(key, value, weight):
    match = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    return {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": weight, "preference": match}]}}}

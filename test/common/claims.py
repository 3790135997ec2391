"""DRA's nodes and claims as a dump shows them."""

from harness import dra, pod, whole_node
from harness.dra import DRIVER, cards, claim, claiming, request, resource_slice


def bare_node(name):
    node = whole_node(name, 0)
    node["metadata"]["labels"] = {"kubernetes.io/hostname": name, **dra.NODE_LABELS}
    for amounts in node["status"]["capacity"], node["status"]["allocatable"]:
        amounts.pop("nvidia.com/gpu", None)
    return node


def dra_node(name, devices=None, **spec):
    return [bare_node(name), resource_slice(name, devices or cards(name, 4), **spec)]


def allocated(source, node, devices, *users, **fields):
    results = [{"driver": DRIVER, "pool": node, "device": each, **fields} for each in devices]
    reserved = [{"resource": "pods", "uid": user["metadata"]["uid"]} for user in users]
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": reserved}
    return {**source, "status": status}


def running(name, node, *devices, asks=None, **fields):
    """A pod and its claim."""
    source = claim(name, asks or request(len(devices)))
    user = claiming(pod(name, node=node), source)
    return [user, allocated(source, node, devices, user, **fields)]


def pools(report):
    return {
        (node["name"], pool["resource"]): (pool["used"], pool["free"])
        for node in report["nodes"]
        for pool in node["pools"]
    }

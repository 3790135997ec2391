"""Following a suggestion of `slicewise explain`, by its JSON alone."""

import copy

from harness import Json

TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}
CHANGES_TO_CLUSTER = {"finish", "preempt", "uncordon", "node_ready", "add_nodes"}


def without_new_nodes(explanation: Json) -> list[Json]:
    found = explanation["suggestions"]
    return [each for each in found if each["changes"][0]["kind"] != "add_nodes"]


def nodes_like(model: Json, count: int) -> list[Json]:
    nodes = [copy.deepcopy(model) for _ in range(count)]
    for index, node in enumerate(nodes):
        name = f"{model['metadata']['name']}-new-{index}"
        node["metadata"]["name"] = node["metadata"]["labels"]["kubernetes.io/hostname"] = name
        _uncordon(node)
    return nodes


def change_pod(pod: Json, change: Json) -> None:
    """Takes a pod or a template."""
    kind, key, value = change["kind"], change["key"], change["value"]
    annotations = pod["metadata"].setdefault("annotations", {})
    resources = pod["spec"]["containers"][0]["resources"].values()
    if kind in ("request", "switch_resource"):
        for amounts in (amounts for amounts in resources if key in amounts):
            old = amounts.pop(key)
            amounts.update({key: value} if kind == "request" else {value: old})
    elif kind == "annotate":
        annotations[key] = value
    elif kind == "remove_annotation":
        del annotations[key]
    elif kind == "tolerate":
        pair, _, effect = key.rpartition(":")
        name, _, text = pair.partition("=")
        toleration = {"key": name, "value": text, "effect": effect}
        pod["spec"].setdefault("tolerations", []).append(toleration)
    elif kind == "remove_selector":
        del pod["spec"]["nodeSelector"]
    else:
        assert kind == "recreate"


def apply(suggestion: Json, objects: list[Json], waiting: Json) -> tuple[list[Json], Json]:
    """Return the cluster and the pod as they are after following a suggestion."""
    objects, waiting = copy.deepcopy((objects, waiting))
    nodes = {item["metadata"]["name"]: item for item in objects if item["kind"] == "Node"}
    for change in suggestion["changes"]:
        kind, key = change["kind"], change["key"]
        if kind == "finish":
            objects = [item for item in objects if f"default/{item['metadata']['name']}" != key]
        elif kind == "uncordon":
            _uncordon(nodes[change["node"]])
        elif kind == "node_ready":
            nodes[change["node"]]["metadata"]["labels"]["nvidia.com/mig.config.state"] = "success"
        elif kind == "add_nodes":
            objects += nodes_like(nodes[key], int(change["value"]))
        else:
            change_pod(waiting, change)
    return objects, waiting


def _uncordon(node: Json) -> None:
    taints = node.get("spec", {}).get("taints", [])
    node["spec"] = {"taints": [each for each in taints if "unschedulable" not in each["key"]]}

"""Following a suggestion of `slicewise explain`."""

import copy

TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}


def apply(suggestion, objects, waiting):
    """Return the cluster and the pod as they are after following a suggestion."""
    objects, waiting = copy.deepcopy((objects, waiting))
    node = next(item for item in objects if item["metadata"]["name"] == suggestion["node"])
    annotations = waiting["metadata"].setdefault("annotations", {})
    resources = waiting["spec"]["containers"][0]["resources"].values()
    for change in suggestion["changes"]:
        kind, key, value = change["kind"], change["key"], change["value"]
        if kind in ("request", "switch_resource"):
            for amounts in (amounts for amounts in resources if key in amounts):
                old = amounts.pop(key)
                amounts.update({key: value} if kind == "request" else {value: old})
        elif kind == "annotate":
            annotations[key] = value
        elif kind == "remove_annotation":
            del annotations[key]
        elif kind == "finish":
            objects = [item for item in objects if f"default/{item['metadata']['name']}" != key]
        elif kind == "uncordon":
            node["spec"] = {}
        elif kind == "tolerate":
            assert key == "team=a:NoSchedule"
            waiting["spec"]["tolerations"] = [TAINT]
        elif kind == "node_ready":
            node["metadata"]["labels"]["nvidia.com/mig.config.state"] = "success"
        else:
            assert kind == "remove_selector"
            del waiting["spec"]["nodeSelector"]
    return objects, waiting

"""Kueue's objects, with the fields and messages of Kueue 0.19, and minimal CRDs for them."""

from __future__ import annotations

from collections.abc import Sequence

from .api import Json

GROUP = "kueue.x-k8s.io"
VERSION = "v1beta2"
RESOURCES = {
    "Workload": "workloads",
    "ResourceFlavor": "resourceflavors",
    "LocalQueue": "localqueues",
    "ClusterQueue": "clusterqueues",
}
QUEUE_LABEL = f"{GROUP}/queue-name"
ADMISSION_GATE = {"name": f"{GROUP}/admission"}
TOPOLOGY_GATE = {"name": f"{GROUP}/topology"}
TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
TOPOLOGY = "zone-host"

_UNASSIGNED = "couldn't assign flavors to pod set main: "
NO_ROOM = _UNASSIGNED + f'topology "{TOPOLOGY}" doesn\'t allow to fit any of 1 pod(s)'


def no_quota(flavor_name: str) -> str:
    lack = f"insufficient unused quota for nvidia.com/gpu in flavor {flavor_name}, 1 more needed"
    return _UNASSIGNED + lack


def definitions(version: str = VERSION) -> list[Json]:
    """They have no status subresource, so a test can create an object with its status."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{GROUP}"},
            "spec": {
                "group": GROUP,
                "names": {"kind": kind, "plural": plural},
                "scope": "Namespaced" if kind in ("Workload", "LocalQueue") else "Cluster",
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }
        for kind, plural in RESOURCES.items()
    ]


def _object(kind: str, name: str, spec: Json, **metadata: object) -> Json:
    return {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


def flavor(name: str, *, has_topology: bool = False) -> Json:
    """Its nodes have the label pool=NAME and the GPU taint."""
    topology = {"topologyName": TOPOLOGY} if has_topology else {}
    spec = {"nodeLabels": {"pool": name}, "tolerations": [TOLERATION], **topology}
    return _object("ResourceFlavor", name, spec)


def queue(name: str, flavors: Sequence[str]) -> list[Json]:
    """Build a ClusterQueue, and a LocalQueue of the same name."""
    group = {"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": n} for n in flavors]}
    return [
        _object("ClusterQueue", name, {"resourceGroups": [group]}),
        _object("LocalQueue", name, {"clusterQueue": name}, namespace="default"),
    ]


def pending(message: str) -> Json:
    condition = {"type": "QuotaReserved", "status": "False", "reason": "Pending"}
    return {"conditions": [{**condition, "message": message}]}


def admitted(queue_name: str, flavor_name: str) -> Json:
    assignment = {"name": "main", "flavors": {"nvidia.com/gpu": flavor_name}}
    return {
        "conditions": [{"type": each, "status": "True"} for each in ("QuotaReserved", "Admitted")],
        "admission": {"clusterQueue": queue_name, "podSetAssignments": [assignment]},
    }


def workload(owner: Json, queue_name: str, status: Json, required_level: str = "") -> Json:
    """Build that of a Job or a pod."""
    metadata, spec, kind = owner["metadata"], owner["spec"], owner["kind"]
    pod_set = {
        "name": "main",
        "count": spec.get("parallelism", 1),
        "template": spec.get("template", {"spec": spec}),
        "topologyRequest": {"required": required_level} if required_level else {},
    }
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": kind,
        "name": metadata["name"],
        "uid": metadata.get("uid", "unknown"),
        "controller": True,
    }
    made = _object(
        "Workload",
        f"{kind.lower()}-{metadata['name']}-1a2b3",
        {"queueName": queue_name, "active": True, "podSets": [pod_set]},
        namespace=metadata["namespace"],
        ownerReferences=[reference],
    )
    return {**made, "status": status}


def suspended(job: Json, queue_name: str) -> Json:
    job["metadata"]["labels"] = {QUEUE_LABEL: queue_name}
    job["spec"]["suspend"] = True
    return job

"""Pod objects."""

from __future__ import annotations

import uuid
from collections.abc import Mapping

from .api import Json
from .nodes import GPU

RDMA = "rdma/hca"


def pod(
    name: str,
    gpus: int = 0,
    *,
    resource: str = GPU,
    cpu: int | str = 1,
    memory: str = "1Gi",
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    workload: str | None = None,
    prefer: Mapping[str, str] | None = None,
    node: str | None = None,
    priority: str | None = None,
    spec: Json | None = None,
    accept: str | None = None,
    gpu_memory: str | None = None,
    max_sharers: int | str | None = None,
    sharing_policy: str | None = None,
) -> Json:
    """Build a pod with one container.

    `workload` names the ReplicaSet that owns it, `prefer` holds node labels for a preferred
    affinity, `node` binds it from the start, `priority` names a PriorityClass, and `spec` adds
    fields to its spec. The last four arguments are slicewise's annotations.
    """
    needs = {
        "slicewise/accept": accept,
        "slicewise/gpu-memory": gpu_memory,
        "slicewise/max-sharers": None if max_sharers is None else str(max_sharers),
        "slicewise/sharing-policy": sharing_policy,
    }
    metadata = {
        "name": name,
        "namespace": namespace,
        # The API server assigns its own. This one serves in direct calls of the webhooks.
        "uid": _uid("Pod", namespace, name),
        "labels": dict(labels) if labels else None,
        "annotations": {**_present(needs), **(annotations or {})} or None,
        "ownerReferences": [_owner(namespace, workload)] if workload else None,
    }
    devices = {resource: str(gpus)} if gpus else {}
    resources = {"requests": {"cpu": str(cpu), "memory": memory, **devices}, "limits": devices}
    usual_spec = {
        "containers": [{"name": "main", "image": "example", "resources": resources}],
        "terminationGracePeriodSeconds": 0,  # No kubelet is there to end a longer one.
        "affinity": _preference(prefer) if prefer else None,
        "nodeName": node,
        "priorityClassName": priority,
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": _present(metadata),
        "spec": {**_present(usual_spec), **(spec or {})},
    }


def tolerating(manifest: Json) -> Json:
    """Have a pod tolerate the usual taint of GPU nodes."""
    toleration = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
    manifest["spec"].setdefault("tolerations", []).append(toleration)
    return manifest


def with_rdma(manifest: Json) -> Json:
    """Have a pod also ask for one unit of an extended resource that is no GPU."""
    for amounts in manifest["spec"]["containers"][0]["resources"].values():
        amounts[RDMA] = "1"
    return manifest


def priority_class(name: str, value: int) -> Json:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
    }


def _present(fields: Mapping[str, object]) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _uid(kind: str, namespace: str, name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{kind}/{namespace}/{name}"))


def _owner(namespace: str, name: str) -> Json:
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": name,
        "uid": _uid("ReplicaSet", namespace, name),
        "controller": True,
    }


def _preference(labels: Mapping[str, str]) -> Json:
    matches = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    term = {"weight": 100, "preference": {"matchExpressions": matches}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}

"""Node objects, labelled as NVIDIA's GPU Operator and GPU Feature Discovery label them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .api import Json

GPU = "nvidia.com/gpu"
ZONE = "topology.kubernetes.io/zone"


@dataclass(frozen=True)
class Card:
    product: str
    memory_mib: int
    # Usable MiB of each MIG profile.
    profiles: Mapping[str, int] = field(default_factory=dict)


T4 = Card("Tesla-T4", 15360)
H100 = Card(
    "NVIDIA-H100-80GB-HBM3",
    81559,
    {"1g.10gb": 9984, "2g.20gb": 20096, "3g.40gb": 40320, "4g.40gb": 40320, "7g.80gb": 80896},
)
RTX_PRO_6000 = Card(
    "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition",
    97887,
    {"1g.24gb": 24192, "2g.48gb": 48512, "4g.96gb": 97152},
)


def cpu_node(
    name: str,
    *,
    cpu: int | str = 64,
    memory: str = "512Gi",
    labels: Mapping[str, str] | None = None,
    resources: Mapping[str, int | str] | None = None,
) -> Json:
    """Build a ready node. The other builders pass their further keywords on to this one."""
    amounts = {"cpu": cpu, "memory": memory, "pods": 160, **(resources or {})}
    capacity = {resource: str(amount) for resource, amount in amounts.items()}
    usual_labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {**usual_labels, **(labels or {})}},
        "status": {
            "capacity": capacity,
            "allocatable": dict(capacity),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def tainted(node: Json, key: str = GPU, effect: str = "NoSchedule") -> Json:
    """Add a taint to a node: by default the usual one of GPU nodes."""
    taint = {"key": key, "value": "present", "effect": effect}
    node.setdefault("spec", {}).setdefault("taints", []).append(taint)
    return node


def whole_node(name: str, gpus: int, *, card: Card = H100, **options: Any) -> Json:
    labels = _device_labels("gpu", card.product, card.memory_mib, gpus)
    return _gpu_node(name, card, labels, {GPU: gpus}, **options)


def time_sliced_node(
    name: str, cards: int, replicas: int, *, card: Card = T4, renamed: bool = False, **options: Any
) -> Json:
    product = card.product if renamed else f"{card.product}-SHARED"
    labels = _device_labels("gpu", product, card.memory_mib, cards, replicas, "time-slicing")
    units = cards * replicas
    resources = {GPU: 0, f"{GPU}.shared": units} if renamed else {GPU: units}
    return _gpu_node(name, card, labels, resources, **options)


def mps_node(name: str, cards: int, replicas: int, *, card: Card = T4, **options: Any) -> Json:
    product = f"{card.product}-SHARED"
    labels = _device_labels("gpu", product, card.memory_mib, cards, replicas, "mps")
    labels["mps.capable"] = "true"
    return _gpu_node(name, card, labels, {GPU: cards * replicas}, **options)


def mig_single_node(
    name: str, instances: int, profile: str = "1g.10gb", *, card: Card = H100, **options: Any
) -> Json:
    labels = _mig_labels("gpu", card, profile, instances)
    labels.update({"mig.config": f"all-{profile}", "mig.config.state": "success"})
    return _gpu_node(name, card, labels, {GPU: instances}, **options)


def mig_mixed_node(
    name: str, cards: int, instances: Mapping[str, int], *, card: Card = H100, **options: Any
) -> Json:
    """Build a node whose cards are all partitioned, into `instances` such as {"1g.10gb": 7}."""
    labels = _device_labels("gpu", card.product, card.memory_mib, cards, replicas=0)
    labels.update({"mig.strategy": "mixed", "mig.config": "custom", "mig.config.state": "success"})
    resources = {GPU: 0}
    for profile, count in instances.items():
        labels.update(_mig_labels(f"mig-{profile}", card, profile, count))
        resources[f"nvidia.com/mig-{profile}"] = count
    return _gpu_node(name, card, labels, resources, **options)


def _device_labels(
    resource: str, product: str, mib: int, count: int, replicas: int = 1, sharing: str = "none"
) -> dict[str, str]:
    return {
        f"{resource}.product": product,
        f"{resource}.memory": str(mib),
        f"{resource}.count": str(count),
        f"{resource}.replicas": str(replicas),
        f"{resource}.sharing-strategy": sharing,
    }


def _mig_labels(resource: str, card: Card, profile: str, count: int) -> dict[str, str]:
    slices = profile.partition("g")[0]
    return {
        **_device_labels(resource, f"{card.product}-MIG-{profile}", card.profiles[profile], count),
        f"{resource}.slices.gi": slices,
        f"{resource}.slices.ci": slices,
    }


def _gpu_node(
    name: str,
    card: Card,
    discovered: Mapping[str, str],
    devices: Mapping[str, int],
    labels: Mapping[str, str] | None = None,
    resources: Mapping[str, int | str] | None = None,
    **options: Any,
) -> Json:
    nvidia = {
        "gpu.present": "true",
        "gpu.deploy.device-plugin": "true",
        "gpu.deploy.gpu-feature-discovery": "true",
        "mig.capable": "true" if card.profiles else "false",
        "mig.strategy": "single",  # The Operator's default, whether MIG is enabled or not.
        "mps.capable": "false",
        **discovered,
    }
    prefixed = {f"nvidia.com/{key}": value for key, value in nvidia.items()}
    return cpu_node(
        name,
        labels={**prefixed, **(labels or {})},
        resources={**devices, **(resources or {})},
        **options,
    )

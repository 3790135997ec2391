"""Nodes and pods of systems that share GPUs in their own way, or hand them to virtual machines."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .api import Json
from .nodes import GPU, cpu_node
from .pods import pod


def hami_node(name: str, cards: int, shares: int = 10, *, as_json: bool = False) -> Json:
    """Its cards are T4s. Later releases of HAMi write the annotation as JSON."""
    listed = [
        {
            "id": f"GPU-{n}",
            "count": shares,
            "devmem": 15360,
            "devcore": 100,
            "type": "NVIDIA-Tesla T4",
        }
        for n in range(cards)
    ]
    plain = "".join(",".join(map(str, card.values())) + ",0,true:" for card in listed)
    node = cpu_node(name, resources={GPU: cards * shares})
    text = json.dumps(listed) if as_json else plain
    node["metadata"]["annotations"] = {"hami.io/node-nvidia-register": text}
    return node


def machine_node(name: str, workload: str, devices: Mapping[str, int]) -> Json:
    """`workload` is vm-passthrough or vm-vgpu, and `devices` are named without their prefix."""
    labels = {f"{GPU}.present": "true", f"{GPU}.workload.config": workload}
    resources = {f"nvidia.com/{device}": count for device, count in devices.items()}
    return cpu_node(name, labels=labels, resources=resources)


def kai_reservation(name: str, node: str) -> Json:
    labels = {"runai-gpu-group": name}
    return pod(name, 1, namespace="kai-resource-reservation", labels=labels, node=node)


def kai_pod(name: str, annotations: Mapping[str, str], **options: Any) -> Json:
    manifest = pod(name, spec={"schedulerName": "kai-scheduler"}, **options)
    manifest["metadata"]["annotations"] = dict(annotations)
    return manifest

"""The reference cluster: one node without GPUs, one time-sliced, one whole and one MIG.

qcs07's resources and load, and qcs05's five replicas of one card, are a real cluster's. The sizes
of the other nodes, their card model and qcs06's GPU count are assumed.
"""

from __future__ import annotations

from collections.abc import Mapping

import yaml

from .api import Json
from .nodes import GPU, RTX_PRO_6000, cpu_node, mig_mixed_node, time_sliced_node, whole_node
from .pods import pod

PLUGIN_NAMESPACE = "gpu-operator"
PLUGIN_CONFIG_MAP = "device-plugin-configs"
PLUGIN_CONFIG_LABEL = "nvidia.com/device-plugin.config"

MIG_1G = "nvidia.com/mig-1g.24gb"
MIG_4G = "nvidia.com/mig-4g.96gb"


def nodes() -> list[Json]:
    def gpu_worker(plugin_config: str) -> Json:
        labels = {PLUGIN_CONFIG_LABEL: plugin_config, "nvidia.com/mig.strategy": "mixed"}
        return {"card": RTX_PRO_6000, "cpu": 64, "memory": "527910868Ki", "labels": labels}

    return [
        cpu_node("qcs04", cpu=32, memory="256Gi"),
        time_sliced_node("qcs05", cards=1, replicas=5, **gpu_worker("time-slicing-5")),
        whole_node("qcs06", gpus=2, **gpu_worker("none")),
        mig_mixed_node(
            "qcs07",
            cards=2,
            instances={"1g.24gb": 4, "4g.96gb": 1},
            resources={"devices.kubevirt.io/kvm": "1k"},
            **gpu_worker("mig-mixed"),
        ),
    ]


def inference_pods() -> list[Json]:
    """Together they hold 40020m CPU, 93674139008 bytes, and all of qcs07's slices but one 1g."""
    small = [
        pod(f"inference-{index}", 1, resource=MIG_1G, cpu="8005m", memory="16Gi", node="qcs07")
        for index in range(3)
    ]
    large = pod(
        "inference-large", 1, resource=MIG_4G, cpu="16005m", memory="42134531456", node="qcs07"
    )
    return [*small, large]


def time_slicing(replicas: int, **settings: bool) -> Json:
    """Build a device plugin config. `settings` are further keys of sharing.timeSlicing."""
    resources = [{"name": GPU, "replicas": replicas}]
    return {"version": "v1", "sharing": {"timeSlicing": {**settings, "resources": resources}}}


def config_map(configs: Mapping[str, Json] | None = None) -> Json:
    """Build the device plugin's ConfigMap, by default with the reference cluster's configs."""
    configs = configs or {
        "none": {"version": "v1", "flags": {"migStrategy": "none"}},
        "mig-mixed": {"version": "v1", "flags": {"migStrategy": "mixed"}},
        "time-slicing-5": time_slicing(5),
    }
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": PLUGIN_CONFIG_MAP, "namespace": PLUGIN_NAMESPACE},
        "data": {name: yaml.safe_dump(config) for name, config in configs.items()},
    }


def objects() -> list[Json]:
    return [config_map(), *nodes(), *inference_pods()]

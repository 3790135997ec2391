"""An ordinary cluster: tainted pools in zones, and workloads without any annotation of ours."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from . import controllers
from .api import Json
from .nodes import ZONE, Card, cpu_node, mig_single_node, tainted, time_sliced_node, whole_node
from .pods import pod, tolerating

POOL = "example.com/pool"
KIND = "example.com/kind"  # On each pod.
PARTIAL_POOLS = ("t4", "a100")

_L4 = Card("NVIDIA-L4", 23034)
_A100 = Card("NVIDIA-A100-SXM4-80GB", 81920, {"2g.20gb": 19968})
_POOLS: dict[str, Callable[..., Json]] = {
    "h100": partial(whole_node, gpus=8, cpu=192, memory="2000Gi"),
    "l4": partial(whole_node, gpus=2, card=_L4, cpu=24, memory="96Gi"),
    "t4": partial(time_sliced_node, cards=2, replicas=4, cpu=48, memory="192Gi"),
    "a100": partial(
        mig_single_node, instances=12, profile="2g.20gb", card=_A100, cpu=96, memory="1000Gi"
    ),
    "cpu": partial(cpu_node, cpu=32, memory="128Gi"),
}


@dataclass(frozen=True)
class Fleet:
    nodes_by_pool: dict[str, int]
    zones: int

    def nodes(self) -> Iterator[Json]:
        for pool, size in self.nodes_by_pool.items():
            for index in range(size):
                labels = {POOL: pool, ZONE: f"zone-{index % self.zones}"}
                node = _POOLS[pool](f"{pool}-{index:02}", labels=labels)
                yield node if pool == "cpu" else tainted(node)


@dataclass(frozen=True)
class Kind:
    """A sort of workload, and what each of its pods asks for."""

    name: str
    build: Callable[[Json, int], Json]
    gpus: int
    cpu: int
    memory: str
    pool: str | None = None
    is_small: bool = False  # It would work on part of a card, though nothing in it says so.

    def workload(self, name: str, pods: int) -> Json:
        spec = {"nodeSelector": {POOL: self.pool}} if self.pool else None
        template = pod(name, self.gpus, cpu=self.cpu, memory=self.memory, spec=spec)
        template["metadata"].setdefault("labels", {})[KIND] = self.name
        return self.build(tolerating(template) if self.gpus else template, pods)


CHAT = Kind("chat", controllers.deployment, 1, 4, "16Gi", "h100")
MODEL_SERVER = Kind("model-server", controllers.deployment, 1, 4, "16Gi")
EMBEDDING = Kind("embedding", controllers.deployment, 1, 2, "8Gi", is_small=True)
NOTEBOOK = Kind("notebook", controllers.stateful_set, 1, 2, "8Gi", is_small=True)
ONE_GPU_TRAINING = Kind("train", controllers.job, 1, 4, "16Gi")
SWEEP = Kind("sweep", controllers.job, 1, 4, "16Gi", "h100")
TUNING = Kind("tuning", controllers.job, 2, 8, "64Gi")
WEB = Kind("web", controllers.deployment, 0, 1, "1Gi")
TRAINING = Kind("training", controllers.job, 8, 160, "1500Gi", "h100")

SMALL_KINDS = [EMBEDDING.name, NOTEBOOK.name]

# All that a cluster must say for slicewise to put its small pods on parts of cards.
POD_RULE = {
    "match": {"labels": {KIND: SMALL_KINDS}},
    "defaults": {"accept": ["whole", "mig", "time-sliced"]},
}


def is_small(workload: Json) -> bool:
    return workload["spec"]["template"]["metadata"]["labels"][KIND] in SMALL_KINDS


def is_part(node: str) -> bool:
    return node.rpartition("-")[0] in PARTIAL_POOLS


def preferring_parts(workload: Json) -> Json:
    """Give a small workload what kube-scheduler alone offers in place of the pod rule."""
    if is_small(workload):
        pools = {"key": POOL, "operator": "In", "values": list(PARTIAL_POOLS)}
        terms = [{"weight": 100, "preference": {"matchExpressions": [pools]}}]
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": terms}
        workload["spec"]["template"]["spec"]["affinity"] = {"nodeAffinity": preferred}
    return workload

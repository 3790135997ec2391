"""The demo's pods, and what counts as a good place for each."""

from __future__ import annotations

from dataclasses import dataclass

from harness import Json, pod
from harness.admission import annotated
from harness.nodes import GPU

NODES = {
    "qcs04": "no GPUs",
    "qcs05": "one card, time-sliced 5 ways  (nvidia.com/gpu: 5)",
    "qcs06": "two whole cards               (nvidia.com/gpu: 2)",
    "qcs07": "two cards cut into MIG slices (one 1g.24gb is free)",
}


@dataclass(frozen=True)
class Placement:
    """A pod's node, or else why it waits."""

    node: str | None
    reason: str = ""
    renamed_to: str | None = None  # The resource that right-sizing chose, if not the pod's own.


@dataclass(frozen=True)
class Job:
    name: str
    need: str
    suitable: str  # The node that meets the need and wastes nothing.
    gpus: int = 1
    accept: str | None = None
    cpu: int = 2
    gpu_memory: str | None = None  # A pod that states it opts in to right-sizing.

    def manifest(self, resource: str = GPU) -> Json:
        manifest = pod(
            self.name,
            self.gpus,
            resource=resource,
            accept=self.accept,
            cpu=self.cpu,
            memory=f"{4 * self.cpu}Gi",
            gpu_memory=self.gpu_memory,
        )
        return annotated(manifest, "right-size", "true") if self.gpu_memory else manifest

    def gets(self, node: str) -> str:
        if self.gpus == 0:
            return "a CPU node" if node == "qcs04" else "a GPU node's CPUs"
        if node == "qcs05":
            return "a shared card" if self.gpus == 1 else "one card, twice"
        if node == "qcs06":
            return "a whole card" if self.gpus == 1 else "whole cards"
        return "a MIG slice"


JOBS = [
    Job("notebook-1", "part of a GPU", "qcs05", accept="time-sliced,whole"),
    Job("notebook-2", "part of a GPU", "qcs05", accept="time-sliced,whole"),
    Job("train-1", "a whole GPU", "qcs06", accept="whole"),
    Job("train-2", "a whole GPU", "qcs06", accept="whole"),
    Job("finetune", "two GPUs", "qcs06", gpus=2),
    Job("embed", "20Gi, unshared", "qcs07", accept="mig,whole", gpu_memory="20Gi"),
    Job("etl", "16 CPUs", "qcs04", gpus=0, cpu=16),
]

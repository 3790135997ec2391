"""How long jobs wait on Microsoft's 2021 training trace.

It is published with Gu et al., "ElasticFlow" (ASPLOS 2023), in microsoft/elasticflow-traces.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from harness import Json, pod, whole_node

from .trace import Submission, read_itp

NODE_GPUS = 8

# The runs of slicewise with --rebalance, and the slicewise/movable of every job in them.
REBALANCED = {"slicewise, movable: true": "true", "slicewise, movable: 2h": "2h"}


@dataclass(frozen=True)
class Queue:
    cluster: str
    nodes: int

    def workload(self, folder: Path, movable: str | None = None) -> tuple[list[Json], list[Json]]:
        """Return the nodes and the pods."""
        names = (f"node-{index:03}" for index in range(self.nodes))
        nodes = [whole_node(name, NODE_GPUS, cpu=64, memory="503Gi") for name in names]
        jobs = [job for job in read_itp(folder / f"{self.cluster}.csv") if job.gpus <= NODE_GPUS]
        return nodes, [_job(f"job-{index:05}", job, movable) for index, job in enumerate(jobs)]


def _job(name: str, job: Submission, movable: str | None) -> Json:
    spec = pod(name, job.gpus, cpu=str(4 * job.gpus), memory=f"{32 * job.gpus}Gi")["spec"]
    annotations = {
        "slicewise/arrival-time": str(job.time),
        "slicewise/end-time": str(job.time + job.duration),
        **({"slicewise/movable": movable} if movable else {}),
    }
    template = {"metadata": {"annotations": annotations}, "spec": spec}
    return {"kind": "Job", "metadata": {"name": name}, "spec": {"template": template}}


QUEUES = {
    f"waiting-{queue.cluster}": queue for queue in (Queue("cluster02", 14), Queue("cluster07", 50))
}

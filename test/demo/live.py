"""Places the demo's pods through a real kube-scheduler."""

from __future__ import annotations

import re
from contextlib import ExitStack, closing
from pathlib import Path

from harness import Cluster, ControlPlane, Scheduler, Slicewise, node_of, reference, refusal_of
from harness.admission import Webhooks, resource_of
from harness.nodes import GPU

from .scenario import JOBS, Job, Placement


def place_with_stock(directory: Path, plane: ControlPlane) -> list[Placement]:
    cluster = _reference_cluster(plane)
    with Scheduler(directory, plane):
        return [_place(cluster, job) for job in JOBS]


def place_with_slicewise(directory: Path, plane: ControlPlane) -> list[Placement]:
    cluster = _reference_cluster(plane)
    with ExitStack() as stack:

        def serve(*arguments: str | Path) -> Slicewise:
            return stack.enter_context(Slicewise(directory, *arguments))

        slicewise = stack.enter_context(closing(Webhooks(plane, serve, directory))).start()
        stack.enter_context(Scheduler(directory, plane, slicewise.url))
        placements = [_place(cluster, job) for job in JOBS]
    return placements


def _reference_cluster(plane: ControlPlane) -> Cluster:
    cluster = Cluster(plane.api)
    cluster.reset()
    cluster.create(*reference.objects())
    return cluster


def _place(cluster: Cluster, job: Job) -> Placement:
    cluster.create(job.manifest())
    (pod,) = cluster.wait_decided([job.manifest()])
    resource = resource_of(pod) if job.gpus else GPU
    renamed_to = None if resource == GPU else resource
    return Placement(node_of(pod), _gist(refusal_of(pod) or ""), renamed_to)


def _gist(message: str) -> str:
    """Pick slicewise's part, if any, from "0/4 nodes are available: 1 this, 3 that. More."."""
    ours = re.search(r"slicewise: .*?(?=, \d+ |\. |\.?$)", message)
    return ours.group() if ours else message

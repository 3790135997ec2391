"""Places the demo's pods by calling slicewise's webhooks on the bundled snapshot."""

from __future__ import annotations

import json
from pathlib import Path

import yaml

from harness import Json, Slicewise

from .scenario import JOBS, Job, Placement

SNAPSHOT = Path(__file__).with_name("reference-cluster.yaml")


def place(directory: Path) -> list[Placement]:
    snapshot = yaml.safe_load(SNAPSHOT.read_text())
    current = directory / "snapshot.json"
    placements = []
    for job in JOBS:
        # A snapshot has no watch to report a binding, so each pod gets a fresh one.
        current.write_text(json.dumps(snapshot))
        with Slicewise(directory, "--snapshot", current) as slicewise:
            placement = _ask(slicewise, job, _nodes_with_room(snapshot["items"], job))
        placements.append(placement)
        pod = job.manifest()
        if placement.node:
            pod["spec"]["nodeName"] = placement.node
        snapshot["items"].append(pod)
    return placements


def _ask(slicewise: Slicewise, job: Job, candidates: list[str]) -> Placement:
    if not candidates:
        return Placement(None, f"Insufficient {job.resource}")
    pod = job.manifest()
    passing = slicewise.passing(pod, candidates)
    if not passing:
        return Placement(None, min(slicewise.refusals(pod, candidates).values()))
    scores = slicewise.prioritize(pod, passing)
    return Placement(max(passing, key=lambda node: scores[node]))


def _nodes_with_room(objects: list[Json], job: Job) -> list[str]:
    """Stand in for kube-scheduler's own fit check. Only GPUs run short in this demo."""
    free = {
        node["metadata"]["name"]: int(node["status"]["allocatable"].get(job.resource, 0))
        for node in objects
        if node["kind"] == "Node"
    }
    for pod in objects:
        if pod["kind"] == "Pod" and (node := pod["spec"].get("nodeName")):
            for container in pod["spec"]["containers"]:
                free[node] -= int(container["resources"]["requests"].get(job.resource, 0))
    return [node for node, units in free.items() if units >= job.gpus]

"""Places the demo's pods by calling slicewise's webhooks on the bundled snapshot."""

from __future__ import annotations

import base64
import json
from dataclasses import replace
from pathlib import Path

import yaml

from harness import Json, Slicewise
from harness.nodes import GPU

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
            renamed_to = _right_size(slicewise, job)
            resource = renamed_to or GPU
            pod = job.manifest(resource)
            candidates = _nodes_with_room(snapshot["items"], resource, job.gpus)
            placement = _ask(slicewise, pod, candidates)
        placements.append(replace(placement, renamed_to=renamed_to))
        if placement.node:
            pod["spec"]["nodeName"] = placement.node
        snapshot["items"].append(pod)
    return placements


def _right_size(slicewise: Slicewise, job: Job) -> str | None:
    """Call the admission webhook as the API server would, and find the new name in its patch."""
    request = {
        "uid": job.name,
        "operation": "CREATE",
        "kind": {"kind": "Pod"},
        "object": job.manifest(),
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    patch = slicewise.call("mutate", review)["response"].get("patch")
    for step in json.loads(base64.b64decode(patch)) if patch else []:
        _, found, name = str(step["path"]).partition("/resources/limits/")
        if found and step["op"] != "remove":
            return name.replace("~1", "/")
    return None


def _ask(slicewise: Slicewise, pod: Json, candidates: list[str]) -> Placement:
    if not candidates:
        return Placement(None, "no node has enough GPUs free")
    passing = slicewise.passing(pod, candidates)
    if not passing:
        return Placement(None, min(slicewise.refusals(pod, candidates).values()))
    scores = slicewise.prioritize(pod, passing)
    return Placement(max(passing, key=lambda node: scores[node]))


def _nodes_with_room(objects: list[Json], resource: str, wanted: int) -> list[str]:
    """Stand in for kube-scheduler's own fit check. Only GPUs run short in this demo."""
    free = {
        node["metadata"]["name"]: int(node["status"]["allocatable"].get(resource, 0))
        for node in objects
        if node["kind"] == "Node"
    }
    for pod in objects:
        if pod["kind"] == "Pod" and (node := pod["spec"].get("nodeName")):
            for container in pod["spec"]["containers"]:
                free[node] -= int(container["resources"]["requests"].get(resource, 0))
    return [node for node, units in free.items() if units >= wanted]

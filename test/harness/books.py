"""The check that follows every fault: slicewise's books agree with the cluster."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from .api import Json
from .cluster import node_of, refusal_of
from .control_plane import ControlPlane
from .monitoring import scrape
from .process import PATIENCE, HarnessError
from .slicewise import Slicewise, run_slicewise


def audit(slicewise: Slicewise, plane: ControlPlane, timeout: float = PATIENCE) -> None:
    """Wait until all pods are placed, no reservation is left and the cache equals a fresh list.

    Every pod must fit, and nothing else may change the cluster meanwhile.
    """
    deadline = time.monotonic() + timeout
    while difference := next(differences(slicewise, plane), None):
        if time.monotonic() > deadline:
            raise HarnessError(f"after {timeout:g} s, {difference}\n{slicewise.process.tail()}")
        time.sleep(0.2)


def differences(slicewise: Slicewise, plane: ControlPlane) -> Iterator[str]:
    """Yield what is amiss, from the cheapest check to the dearest."""
    unfinished = "/api/v1/pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed"
    pods = plane.api.get(unfinished)["items"]
    for pod in pods:
        if not node_of(pod):
            yield f"{pod['metadata']['name']} has no node: {refusal_of(pod)}"

    metrics = scrape(slicewise)
    expected = {
        'cache_watching{resource="nodes"}': 1,
        'cache_watching{resource="pods"}': 1,
        'cache_objects{resource="nodes"}': len(plane.api.get("/api/v1/nodes")["items"]),
        'cache_objects{resource="pods"}': len(pods),
        "pods_in_flight": 0,
    }
    for series, value in expected.items():
        if metrics.get(series) != value:
            yield f"{series} is {metrics.get(series)}, not {value}"

    held, fresh = _nodes(slicewise.get("/api/status").json()), _nodes(_fresh_status(plane))
    for name in sorted(held.keys() | fresh.keys()):
        if held.get(name) != fresh.get(name):
            yield f"the cache has {held.get(name)}, and a fresh list has {fresh.get(name)}"
        elif (tenants := _tenants(slicewise, name)) != _gpu_pods_on(pods, name):
            yield f"the cache has {tenants} on {name}, not {_gpu_pods_on(pods, name)}"


def _fresh_status(plane: ControlPlane) -> Json:
    done = run_slicewise("status", "-o", "json", "--kubeconfig", plane.reader_kubeconfig)
    if not done.stdout:
        raise HarnessError(f"slicewise status: {done.stderr}")
    status: Json = json.loads(done.stdout)
    return status


def _nodes(status: Json) -> dict[str, Json]:
    """Leave out what is stranded: the learned mix remembers pods that a fresh list never saw."""
    for node in status["nodes"]:
        for pool in node["pools"]:
            del pool["stranded"]
    return {node["name"]: node for node in status["nodes"]}


def _tenants(slicewise: Slicewise, node: str) -> list[str]:
    (report,) = slicewise.get(f"/api/status?node={node}").json()["nodes"]
    return sorted(
        tenant["name"] + (" (reserved)" if tenant.get("arriving") else "")
        for tenant in report["tenants"]
        if tenant["gpus"]
    )


def _gpu_pods_on(pods: list[Json], node: str) -> list[str]:
    def has_gpus(pod: Json) -> bool:
        limits = (each["resources"].get("limits", {}) for each in pod["spec"]["containers"])
        return any(name.startswith("nvidia.com/") for names in limits for name in names)

    return sorted(pod["metadata"]["name"] for pod in pods if node_of(pod) == node and has_gpus(pod))

"""The demo's last part: a lone model server moves without downtime, and a large pod gets room."""

from __future__ import annotations

import textwrap
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from harness import (
    Cluster,
    ControlPlane,
    HarnessError,
    Json,
    Scheduler,
    Slicewise,
    controllers,
    pod,
    run_slicewise,
    whole_node,
)
from harness.kubelet import Kubelet

_COMMAND = ("rebalance", "--apply", "--min-wait", "0s")
_PODS = "/api/v1/pods"


def run(directory: Path, plane: ControlPlane) -> str:
    cluster = Cluster(plane.api)
    cluster.reset()
    # The second node opens once the server runs on the first.
    closed = {**whole_node("h100-01", 8), "spec": {"unschedulable": True}}
    cluster.create(whole_node("h100-00", 8), closed)
    with ExitStack() as stack:
        slicewise = Slicewise(directory, "--kubeconfig", plane.installed_kubeconfig())
        stack.enter_context(Scheduler(directory, plane, stack.enter_context(slicewise).url))
        stack.enter_context(controllers.ControllerManager(directory, plane))
        stack.enter_context(Kubelet(plane.api))
        cluster.create(pod("finetune", 4, node="h100-01"))
        server = pod("chat", 1)
        server["spec"]["containers"][0]["readinessProbe"] = {"httpGet": {"port": 8000}}
        controllers.run(cluster, controllers.deployment(server, 1))
        cluster.api.patch("/api/v1/nodes/h100-01", {"spec": {"unschedulable": None}})
        cluster.refuse(pod("pretrain", 8))
        before = plane.api.get(_PODS)
        done = run_slicewise(*_COMMAND, "--kubeconfig", plane.admin_kubeconfig)
        ready = _ready_counts(plane, before)
    cluster.delete_workloads()
    if done.returncode != 0:
        raise HarnessError(f"rebalance exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return (
        "\nA model server's only replica has one of h100-00's eight cards, so an 8-GPU pod waits.\n"
        "It is a plain Deployment with a readiness probe.\n\n"
        f"$ slicewise {' '.join(_COMMAND)}\n{textwrap.indent(done.stdout, '  ')}\n"
        f"Ready replicas of chat, as the API server saw them: {', then '.join(map(str, ready))}."
    )


def _ready_counts(plane: ControlPlane, before: Json) -> list[int]:
    """Replay the changes since that list of pods, and return each new count."""
    pods = {each["metadata"]["name"]: _serves(each) for each in before["items"]}
    counts = [sum(pods.values())]
    for event in plane.api.watch(_PODS, before["metadata"]["resourceVersion"], 1):
        changed = event["object"]
        pods[changed["metadata"]["name"]] = event["type"] != "DELETED" and _serves(changed)
        counts.append(sum(pods.values()))
    return [count for count, _ in groupby(counts)]


def _serves(each: Json) -> bool:
    metadata, conditions = each["metadata"], each["status"].get("conditions", [])
    is_ready = any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)
    return is_ready and metadata["name"].startswith("chat-") and "deletionTimestamp" not in metadata

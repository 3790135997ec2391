"""The demo's second part: a large pod waits though enough GPUs are free, until one pod moves."""

from __future__ import annotations

import textwrap
from contextlib import ExitStack
from pathlib import Path

from harness import (
    Cluster,
    ControlPlane,
    HarnessError,
    Scheduler,
    Slicewise,
    controllers,
    pod,
    run_slicewise,
    whole_node,
)
from harness.kubelet import Kubelet

_COMMAND = ("rebalance", "--apply", "--min-wait", "0s")


def run(directory: Path, plane: ControlPlane) -> str:
    cluster = Cluster(plane.api)
    cluster.reset()
    cluster.create(whole_node("h100-00", 8), whole_node("h100-01", 8))
    with ExitStack() as stack:
        slicewise = Slicewise(directory, "--kubeconfig", plane.installed_kubeconfig())
        stack.enter_context(Scheduler(directory, plane, stack.enter_context(slicewise).url))
        stack.enter_context(controllers.ControllerManager(directory, plane))
        stack.enter_context(Kubelet(plane.api))
        controllers.run(cluster, controllers.deployment(pod("chat", 1), 2))
        cluster.refuse(pod("pretrain", 8))
        done = run_slicewise(*_COMMAND, "--kubeconfig", plane.admin_kubeconfig)
    cluster.delete_workloads()
    if done.returncode != 0:
        raise HarnessError(f"rebalance exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return (
        "\nTwo nodes of eight cards each hold one replica of a service, so an 8-GPU pod waits.\n\n"
        f"$ slicewise {' '.join(_COMMAND)}\n{textwrap.indent(done.stdout, '  ')}"
    )

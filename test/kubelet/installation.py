"""The chart on a cluster of real nodes, and what tests do with it."""

from __future__ import annotations

import json
import os
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness import PATIENCE, ROOT, Cluster, Json, node_of, pod, run_slicewise, wait_until
from harness.api import object_path
from harness.helm import Helm

from . import images
from .node import CARDS, Node
from .plane import Plane

_REPLICAS = "/api/v1/namespaces/slicewise/pods"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/slicewise/leases"
_WORKLOADS = "/api/v1/namespaces/default/pods"


def gpu_pod(name: str, gpus: int = 1, *, only_on: Node | None = None, **options: Any) -> Json:
    """Build a pod that the chart's scheduler places, and that can run."""
    spec: Json = {"schedulerName": "slicewise", "terminationGracePeriodSeconds": 1}
    if only_on:
        spec["nodeSelector"] = {"kubernetes.io/hostname": only_on.name}
    options.setdefault("cpu", "10m")
    manifest = pod(name, gpus, memory="10Mi", spec=spec, **options)
    manifest["spec"]["containers"][0]["image"] = f"{images.WORKLOAD}:{images.TAG}"
    return manifest


def is_ready(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


class Installation(Cluster):
    def __init__(self, directory: Path, plane: Plane, nodes: Sequence[Node]) -> None:
        super().__init__(plane.api)
        self.plane = plane
        self.nodes = {node.name: node for node in nodes}
        self._helm = Helm(plane.programs / "helm", directory, plane.admin_kubeconfig)

    def install(self) -> None:
        """Install the chart with its defaults, under the restricted Pod Security level."""
        self.plane.kubectl("create", f"--filename={ROOT}/deploy/kustomize/namespace.yaml")
        self._helm.install(
            image={"repository": images.SLICEWISE, "tag": images.TAG},
            kubeScheduler={"image": {"repository": images.KUBE_SCHEDULER, "tag": images.TAG}},
        )

    def reset(self) -> None:
        """Pods are deleted gracefully, so that once they are gone their devices are free."""

        def is_empty() -> bool:
            for kind in "deployments", "replicasets":
                self.api.delete(f"/apis/apps/v1/namespaces/default/{kind}")
            self.api.request("DELETE", _WORKLOADS)
            return not self.api.get(_WORKLOADS)["items"]

        wait_until(is_empty, "earlier pods to end")
        for node in self.nodes.values():
            node.start_plugin()
            node.advertise()
            node.label()
        wait_until(lambda: len(self.ready_replicas()) == 2, "two ready replicas", 2 * PATIENCE)
        self.await_metric('gpus_free{mode="whole"}', CARDS * len(self.nodes))

    def share(self, node: Node, replicas: int) -> None:
        """Time-slice an idle node, and wait until the leader has seen that."""
        node.advertise(replicas)
        node.label(replicas)
        self.await_metric('gpus_free{mode="time-sliced"}', CARDS)

    def ready_replicas(self) -> list[Json]:
        pods = self.api.get(_REPLICAS)["items"]
        staying = [each for each in pods if "deletionTimestamp" not in each["metadata"]]
        return [{"apiVersion": "v1", "kind": "Pod", **each} for each in staying if is_ready(each)]

    def lease_holder(self) -> str:
        """Return the name of the pod, or "" while there is none."""
        leases = self.api.get(_LEASES)["items"]
        holders = [each["spec"].get("holderIdentity", "") for each in leases]
        return str(holders[0].partition("_")[0]) if holders else ""

    def leader(self) -> Json:
        def holding() -> list[Json]:
            holder = self.lease_holder()
            return [each for each in self.ready_replicas() if each["metadata"]["name"] == holder]

        return wait_until(holding, "a ready replica to hold the lease")[0]

    def standby(self) -> Json:
        name = self.leader()["metadata"]["name"]

        def others() -> list[Json]:
            return [each for each in self.ready_replicas() if each["metadata"]["name"] != name]

        return wait_until(others, "a ready standby")[0]

    def end(self, running: Json) -> None:
        """Delete a pod with its grace period, and wait until its kubelet has ended it."""
        path = object_path({"apiVersion": "v1", "kind": "Pod", **running})
        collection, _, name = path.rpartition("/")
        self.api.request("DELETE", path)
        query = f"{collection}?fieldSelector=metadata.name%3D{name}"
        wait_until(lambda: not self.api.get(query)["items"], f"{name} to end")

    def replace_replicas(self) -> None:
        """Leave no slicewise that has seen what happened so far."""
        for replica in self.standby(), self.leader():
            self.end(replica)
        self.leader()

    def signal_slicewise(self, replica: Json, number: int) -> None:
        """Signal it if it runs. Only this cluster's processes are in the PID namespace."""
        argument = f"--metrics-listen=[{replica['status']['podIP']}]:".encode()
        for process in filter(str.isdigit, os.listdir("/proc")):
            with suppress(FileNotFoundError, ProcessLookupError):
                if argument in Path("/proc", process, "cmdline").read_bytes():
                    os.kill(int(process), number)

    def run(self, *pods: Json) -> list[Json]:
        """Create pods in a burst, and return them once their containers run."""
        self.create(*pods)
        return self.wait_for(list(pods), is_ready)

    def devices_of(self, running: Json) -> str:
        return self.nodes[str(node_of(running))].devices_of(running)

    def metrics(self) -> dict[str, float]:
        """Scrape the leader, as Prometheus would."""
        url = f"http://{self.leader()['status']['podIP']}:10289/metrics"
        with urllib.request.urlopen(url, timeout=PATIENCE) as reply:
            lines = reply.read().decode().splitlines()
        samples = [line.rpartition(" ") for line in lines if line.startswith("slicewise_")]
        return {name.removeprefix("slicewise_"): float(value) for name, _, value in samples}

    def await_metric(self, series: str, value: float) -> None:
        def has_value() -> bool:
            # A pod's readiness lags a restart of its slicewise.
            with suppress(OSError):
                return self.metrics().get(series) == value
            return False

        wait_until(has_value, f"{series} to be {value}")

    def command(self, *arguments: str) -> str:
        return run_slicewise(*arguments, "--kubeconfig", self.plane.admin_kubeconfig).stdout

    def status(self, *arguments: str) -> Json:
        report: Json = json.loads(self.command("status", *arguments, "-o", "json"))
        return report

"""Plays Kueue's topology-aware admission for one queue, whose quota never runs out.

As Kueue does, it counts units, picks the node with the least room that will do, and writes that
node into each pod's selector. It admits Jobs of one pod, and gated pods.
"""

from __future__ import annotations

import threading
from collections import Counter
from contextlib import suppress

from . import kueue
from .api import Api, ApiError, Json, object_path
from .process import Service

NAME = "whole"  # Of the queue and of its flavor.
_GPU = "nvidia.com/gpu"
_HOSTNAME = "kubernetes.io/hostname"
_WORKLOAD = f"{kueue.GROUP}/workload"
_WORKLOADS = f"/apis/{kueue.GROUP}/{kueue.VERSION}/namespaces/default/workloads"


def _gpus(spec: Json) -> int:
    return int(spec["containers"][0].get("resources", {}).get("limits", {}).get(_GPU, 0))


def _pin(node: str) -> Json:
    return {"schedulingGates": None, "nodeSelector": {"pool": NAME, _HOSTNAME: node}}


class KueueController(Service):
    """While `forced_node` is set, gated pods get that node, and Jobs wait."""

    def __init__(self, api: Api) -> None:
        self.forced_node: str | None = None
        self._api = api
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._job_nodes: dict[str, tuple[str, int]] = {}  # By Workload.

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(0.1):
            with suppress(ApiError):  # An object went or changed. The next round will see that.
                self._reconcile()

    def _list(self, path: str, api_version: str, kind: str) -> list[Json]:
        items = self._api.get(path)["items"]
        return [{**each, "apiVersion": api_version, "kind": kind} for each in items]

    def _reconcile(self) -> None:
        pods = self._list("/api/v1/pods", "v1", "Pod")
        free = self._free_gpus(pods)
        for job in self._list("/apis/batch/v1/jobs", "batch/v1", "Job"):
            if job["spec"]["suspend"]:
                self._admit_job(job, free)
        for each in pods:
            gates = each["spec"].get("schedulingGates", [])
            if kueue.ADMISSION_GATE in gates:
                self._admit_pod(each, free)
            elif gates:
                node, _ = self._job_nodes[each["metadata"]["annotations"][_WORKLOAD]]
                self._api.patch(object_path(each), {"spec": _pin(node)})

    def _free_gpus(self, pods: list[Json]) -> Counter[str]:
        free: Counter[str] = Counter()
        for node in self._api.get(f"/api/v1/nodes?labelSelector=pool%3D{NAME}")["items"]:
            free[node["metadata"]["name"]] = int(node["status"]["allocatable"][_GPU])
        for each in pods:
            spec, annotations = each["spec"], each["metadata"].get("annotations", {})
            name = spec.get("nodeName") or spec.get("nodeSelector", {}).get(_HOSTNAME)
            if name and annotations.get(_WORKLOAD) not in self._job_nodes:
                free[name] -= _gpus(spec)
        for name, gpus in self._job_nodes.values():
            free[name] -= gpus
        return free

    def _assign(self, owner: Json, spec: Json, free: Counter[str]) -> tuple[str, str | None]:
        """Return the Workload's name, and its node if it is admitted now."""
        roomy = [name for name in sorted(free) if free[name] >= _gpus(spec)]
        node = min(roomy, key=free.__getitem__, default=None)
        if self.forced_node:
            node = self.forced_node if owner["kind"] == "Pod" else None
        status = kueue.admitted(NAME, NAME) if node else kueue.pending(kueue.NO_ROOM)
        workload = kueue.workload(owner, NAME, status)
        name = workload["metadata"]["name"]
        if name not in [each["metadata"]["name"] for each in self._api.get(_WORKLOADS)["items"]]:
            self._api.create(workload)
        elif node:
            self._api.patch(object_path(workload), {"status": status})
        if node:
            free[node] -= _gpus(spec)
        return name, node

    def _admit_job(self, job: Json, free: Counter[str]) -> None:
        name, node = self._assign(job, job["spec"]["template"]["spec"], free)
        if node:
            self._job_nodes[name] = node, _gpus(job["spec"]["template"]["spec"])
            spec = {
                "nodeSelector": {"pool": NAME},
                "tolerations": [kueue.TOLERATION],
                "schedulingGates": [kueue.TOPOLOGY_GATE],
            }
            template = {"metadata": {"annotations": {_WORKLOAD: name}}, "spec": spec}
            self._api.patch(object_path(job), {"spec": {"suspend": False, "template": template}})

    def _admit_pod(self, gated: Json, free: Counter[str]) -> None:
        name, node = self._assign(gated, gated["spec"], free)
        if node:
            tolerations = [*gated["spec"].get("tolerations", []), kueue.TOLERATION]
            annotations = {_WORKLOAD: name, f"{kueue.GROUP}/podset-unconstrained-topology": "true"}
            spec = {**_pin(node), "tolerations": tolerations}
            self._api.patch(
                object_path(gated), {"metadata": {"annotations": annotations}, "spec": spec}
            )

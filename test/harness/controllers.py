"""A real kube-controller-manager, and the workloads that it turns into pods."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

from .api import Json, object_path
from .cluster import Cluster, node_of, refusal_of
from .control_plane import ControlPlane
from .pods import pod
from .process import PATIENCE, Process, Service, new_directory, wait_until

# Not the node lifecycle controller, which would give up on nodes that send no heartbeats.
_CONTROLLERS = "deployment,replicaset,statefulset,job,daemonset,disruption,resourceclaim-controller"
_VERSION = "example.com/version"


class ControllerManager(Service):
    def __init__(
        self,
        directory: Path,
        plane: ControlPlane,
        *,
        feature_gates: Sequence[str] = (),
        flags: Sequence[str] = (),
    ) -> None:
        self._plane = plane
        self._flags = [*plane.gate_flags(feature_gates), *flags]
        self._directory = new_directory(directory, "kube-controller-manager")
        self._process: Process | None = None

    def start(self) -> None:
        """Return once it makes pods."""
        command = [
            str(self._plane.programs / "kube-controller-manager"),
            f"--kubeconfig={self._plane.admin_kubeconfig}",
            f"--controllers={_CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            *self._flags,
        ]
        log = self._directory / "kube-controller-manager.log"
        process = self._process = Process(command, log, self._plane.environment)
        cluster = Cluster(self._plane.api)
        probe = stateful_set(pod(f"probe-{process.pid}", spec={"schedulerName": "none"}), 1)
        cluster.create(probe)
        process.wait_until(lambda: pods_of(cluster, probe), "a first pod")
        remove(cluster, probe)

    def stop(self) -> None:
        if self._process:
            self._process.kill()


def deployment(template: Json, replicas: int) -> Json:
    """Each builder takes a pod, whose name the workload gets. Its pods have that as label `app`."""
    return _workload("apps/v1", "Deployment", template, replicas=replicas)


def stateful_set(template: Json, replicas: int) -> Json:
    return _workload("apps/v1", "StatefulSet", template, replicas=replicas, serviceName="none")


def daemon_set(template: Json) -> Json:
    return _workload("apps/v1", "DaemonSet", template)


def job(template: Json, pods: int) -> Json:
    manifest = _workload("batch/v1", "Job", template, parallelism=pods, completions=pods)
    del manifest["spec"]["selector"]
    manifest["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    return manifest


def pods_of(cluster: Cluster, workload: Json) -> list[Json]:
    """Return its pods that have neither ended nor been told to."""
    return [
        each
        for each in cluster.api.get(_pods_path(workload))["items"]
        if each["status"]["phase"] in ("Pending", "Running")
        and "deletionTimestamp" not in each["metadata"]
    ]


def run(cluster: Cluster, workload: Json) -> list[str | None]:
    """Create a workload and return as settle() does."""
    cluster.create(workload)
    return settle(cluster, workload)


def settle(cluster: Cluster, workload: Json, timeout: float = PATIENCE) -> list[str | None]:
    """Wait until each pod of the latest version runs or was refused, and return their nodes."""
    spec = workload["spec"]
    wanted = spec.get("replicas", spec.get("parallelism"))
    version = spec["template"]["metadata"]["annotations"][_VERSION]

    def settled() -> list[Json] | None:
        pods = pods_of(cluster, workload)
        waiting = [each for each in pods if each["status"]["phase"] == "Pending"]
        is_complete = len(pods) == wanted and all(
            each["metadata"]["annotations"][_VERSION] == version for each in pods
        )
        # These two make no more pods while one waits.
        is_stuck = waiting and (workload["kind"] == "StatefulSet" or version != "1")
        return pods if (is_complete or is_stuck) and all(map(refusal_of, waiting)) else None

    what = f"{workload['kind']} {workload['metadata']['name']} to settle"
    return [node_of(each) for each in wait_until(settled, what, timeout)]


def is_available(cluster: Cluster, workload: Json) -> bool:
    """Whether a Deployment's status says that it has just the pods it wants, all available."""
    latest = cluster.get(workload)
    status = latest["status"]
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    is_current = status.get("observedGeneration") == latest["metadata"]["generation"]
    return bool(is_current and counts == {latest["spec"]["replicas"]})


def roll(cluster: Cluster, workload: Json) -> list[str | None]:
    """Make a rolling update, and return as settle() does."""
    annotations = workload["spec"]["template"]["metadata"]["annotations"]
    annotations[_VERSION] = str(int(annotations[_VERSION]) + 1)
    return _apply(cluster, workload)


def scale(cluster: Cluster, workload: Json, replicas: int) -> list[str | None]:
    workload["spec"]["replicas"] = replicas
    return _apply(cluster, workload)


def remove(cluster: Cluster, workload: Json) -> None:
    """Delete a workload and all that it made, in place of the garbage collector."""
    namespace, name = workload["metadata"]["namespace"], workload["metadata"]["name"]
    replica_sets = f"/apis/apps/v1/namespaces/{namespace}/replicasets?labelSelector=app%3D{name}"
    cluster.delete(workload)
    for path in replica_sets, _pods_path(workload):
        wait_until(_emptier(cluster, path), f"{name}'s objects to go")


def _emptier(cluster: Cluster, path: str) -> Callable[[], bool]:
    def is_empty() -> bool:
        cluster.api.delete(path)
        return not cluster.api.get(path)["items"]

    return is_empty


def _apply(cluster: Cluster, workload: Json) -> list[str | None]:
    spec = {key: workload["spec"][key] for key in ("replicas", "template")}
    cluster.api.patch(object_path(workload), {"spec": spec})
    return settle(cluster, workload)


def _pods_path(workload: Json) -> str:
    metadata = workload["metadata"]
    return f"/api/v1/namespaces/{metadata['namespace']}/pods?labelSelector=app%3D{metadata['name']}"


def _workload(api_version: str, kind: str, template: Json, **spec: object) -> Json:
    metadata = template["metadata"]
    selector = {"app": metadata["name"]}
    pod_metadata = {
        "labels": {**metadata.get("labels", {}), **selector},
        "annotations": {**metadata.get("annotations", {}), _VERSION: "1"},
    }
    pod_spec = {**copy.deepcopy(template["spec"]), "terminationGracePeriodSeconds": 30}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        "spec": {
            "selector": {"matchLabels": selector},
            "template": {"metadata": pod_metadata, "spec": pod_spec},
            **spec,
        },
    }

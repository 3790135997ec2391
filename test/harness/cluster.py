"""What tests do to a cluster: fill it, wait for the scheduler's verdicts, and empty it again."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator

from . import dra
from .api import Api, ApiError, Json, collection_path, object_path
from .process import PATIENCE, HarnessError
from .reference import PLUGIN_NAMESPACE

_PODS = "/api/v1/pods"


def node_of(pod: Json) -> str | None:
    node: str | None = pod["spec"].get("nodeName")
    return node


def refusal_of(pod: Json) -> str | None:
    """Return why kube-scheduler found no node for a pod, as `kubectl describe` shows it."""
    for condition in pod["status"].get("conditions", []):
        if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
            return str(condition["message"])
    return None


def _key(pod: Json) -> tuple[str, str]:
    return pod["metadata"]["namespace"], pod["metadata"]["name"]


class Cluster:
    """Methods take manifests, of which the waiting ones need only the namespace and name."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self._namespaces = {"default", PLUGIN_NAMESPACE}

    def create(self, *manifests: Json) -> None:
        """Create objects in order, and their namespaces as needed."""
        for manifest in manifests:
            self._ensure_namespace(manifest["metadata"].get("namespace", "default"))
            self.api.create(manifest)

    def try_creating(self, manifest: Json) -> str:
        """Return why the API server refuses a dry run, or "" if it does not."""
        try:
            self.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)
        except ApiError as error:
            return str(error)
        return ""

    def get(self, manifest: Json) -> Json:
        return self.api.get(object_path(manifest))

    def delete(self, *manifests: Json) -> None:
        for manifest in manifests:
            self.api.delete(object_path(manifest))

    def update_node(self, node: Json) -> None:
        """Apply a node's labels and then its status: two writes, as on a real cluster."""
        path = object_path(node)
        self.api.patch(path, {"metadata": {"labels": node["metadata"]["labels"]}})
        self.api.patch(f"{path}/status", {"status": node["status"]})

    def placements(self) -> dict[str, str | None]:
        """Map the name of every pod in the cluster to its node."""
        return {pod["metadata"]["name"]: node_of(pod) for pod in self.api.get(_PODS)["items"]}

    def place(self, pod: Json) -> str:
        """Create a pod and return its node, once it has one."""
        return self.place_all([pod])[0]

    def place_all(self, pods: list[Json], timeout: float = PATIENCE) -> list[str]:
        """Create pods in a burst and return their nodes, once all have one."""
        self.create(*pods)
        return self.wait_bound(pods, timeout)

    def refuse(self, pod: Json) -> str:
        """Create a pod that should find no node, and return the reason."""
        self.create(pod)
        (decided,) = self.wait_decided([pod])
        if node := node_of(decided):
            raise HarnessError(f"{pod['metadata']['name']} should wait, but landed on {node}")
        return str(refusal_of(decided))

    def wait_bound(self, pods: list[Json], timeout: float = PATIENCE) -> list[str]:
        return [pod["spec"]["nodeName"] for pod in self.wait_for(pods, node_of, timeout)]

    def wait_decided(self, pods: list[Json], timeout: float = PATIENCE) -> list[Json]:
        """Wait until each pod has a node or has been refused one."""
        return self.wait_for(pods, lambda pod: node_of(pod) or refusal_of(pod), timeout)

    def wait_for(
        self, pods: list[Json], done: Callable[[Json], object], timeout: float = PATIENCE
    ) -> list[Json]:
        """Return the latest state of the pods, once `done` has been true of each."""
        latest: dict[tuple[str, str], Json] = {}
        waiting = {_key(pod) for pod in pods}
        for pod in self._follow_pods(timeout) if waiting else ():
            latest[_key(pod)] = pod
            if _key(pod) in waiting and done(pod):
                waiting.remove(_key(pod))
            if not waiting:
                break
        if waiting:
            details = "\n".join(_describe(sorted(waiting)[:5], latest))
            raise HarnessError(f"waited {timeout:g} s for {len(waiting)} pods, such as\n{details}")
        return [latest[_key(pod)] for pod in pods]

    def reset(self) -> None:
        """Delete all pods, nodes, priority classes and DRA objects, and the plugin's ConfigMap."""
        for namespace in {_key(pod)[0] for pod in self.api.get(_PODS)["items"]}:
            self.api.delete(f"/api/v1/namespaces/{namespace}/pods")
        self.api.delete("/api/v1/nodes")
        self.api.delete(f"/api/v1/namespaces/{PLUGIN_NAMESPACE}/configmaps")
        classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
        for item in self.api.get(classes)["items"]:
            if not item["metadata"]["name"].startswith("system-"):
                self.api.delete(f"{classes}/{item['metadata']['name']}")
        self._delete_dra_objects()

    def delete_workloads(self) -> None:
        """Delete what controllers act on, once they have stopped, and let go of their pods."""
        kinds = ("deployments", "replicasets", "statefulsets", "controllerrevisions", "daemonsets")
        for namespace in self._namespaces:
            for kind in kinds:
                self.api.delete(f"/apis/apps/v1/namespaces/{namespace}/{kind}")
            self.api.delete(f"/apis/batch/v1/namespaces/{namespace}/jobs")
        for pod in self.api.get(_PODS)["items"]:
            if pod["metadata"].get("finalizers"):
                path = object_path({"apiVersion": "v1", "kind": "Pod", **pod})
                self.api.patch(path, {"metadata": {"finalizers": None}})

    def _delete_dra_objects(self) -> None:
        for group in self.api.get("/apis")["groups"]:
            if group["name"] == dra.GROUP:
                for resource in dra.RESOURCES:
                    self._delete_all(f"/apis/{group['preferredVersion']['groupVersion']}", resource)

    def _delete_all(self, root: str, resource: str) -> None:
        """An allocated claim has a finalizer, which only a controller would remove."""
        for item in self.api.get(f"{root}/{resource}")["items"]:
            metadata = item["metadata"]
            scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
            path = f"{root}{scope}/{resource}/{metadata['name']}"
            try:
                if metadata.get("finalizers"):
                    self.api.patch(path, {"metadata": {"finalizers": None}})
                self.api.delete(path)
            except ApiError as error:
                if error.status != 404:
                    raise

    def _ensure_namespace(self, name: str) -> None:
        if name in self._namespaces:
            return
        try:
            self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        except ApiError as error:
            if error.status != 409:
                raise
        self._namespaces.add(name)

    def _follow_pods(self, timeout: float) -> Iterator[Json]:
        """Yield every pod, and then each new state of one, for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while (seconds := math.ceil(deadline - time.monotonic())) > 0:
            listing = self.api.get(_PODS)
            yield from listing["items"]
            for event in self.api.watch(_PODS, listing["metadata"]["resourceVersion"], seconds):
                if event["type"] in ("ADDED", "MODIFIED"):
                    yield event["object"]


def _describe(
    keys: Iterable[tuple[str, str]], latest: dict[tuple[str, str], Json]
) -> Iterator[str]:
    for key in keys:
        pod = latest.get(key)
        state = (node_of(pod) or refusal_of(pod) or "not tried yet") if pod else "not found"
        yield f"  {'/'.join(key)}: {state}"

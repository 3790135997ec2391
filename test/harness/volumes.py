"""Volumes that take as long to provision as a test wants, so that kube-scheduler binds late."""

from __future__ import annotations

import uuid
from contextlib import suppress

from .api import ApiError, Json
from .cluster import Cluster
from .process import wait_until

_CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_CLASS = {
    "metadata": {"name": "slow"},
    "provisioner": "example.com/slow",
    "volumeBindingMode": "WaitForFirstConsumer",
}
_SIZE = {"storage": "1Gi"}
_COMMON: Json = {"accessModes": ["ReadWriteOnce"], "storageClassName": "slow"}


class Claim:
    """A PersistentVolumeClaim, for any node or those with a label. `spec` is for its pod."""

    def __init__(self, cluster: Cluster, label: tuple[str, str] | None = None) -> None:
        self._api = cluster.api
        self._name = f"claim-{uuid.uuid4().hex[:8]}"
        self._path = f"{_CLAIMS}/{self._name}"
        source = {"persistentVolumeClaim": {"claimName": self._name}}
        self.spec: Json = {"volumes": [{"name": "data", **source}]}
        storage: Json = dict(_CLASS)
        if label:
            term = {"matchLabelExpressions": [{"key": label[0], "values": [label[1]]}]}
            storage.update(metadata={"name": self._name}, allowedTopologies=[term])
        with suppress(ApiError):  # An earlier claim has made it.
            self._api.post("/apis/storage.k8s.io/v1/storageclasses", storage)
        spec = {**_COMMON, "resources": {"requests": _SIZE}}
        spec["storageClassName"] = storage["metadata"]["name"]
        self._api.post(_CLAIMS, {"metadata": {"name": self._name}, "spec": spec})

    def wait_selected(self) -> str:
        """Return the node that kube-scheduler has chosen, and now waits to bind the pod to."""

        def selected() -> str | None:
            annotations = self._api.get(self._path)["metadata"].get("annotations", {})
            node: str | None = annotations.get(_SELECTED_NODE)
            return node

        return wait_until(selected, f"a node for {self._name}")

    def provision(self) -> None:
        spec = {**_COMMON, "capacity": _SIZE, "hostPath": {"path": "/data"}}
        volume = {"metadata": {"name": self._name}, "spec": spec}
        self._api.post("/api/v1/persistentvolumes", volume)
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        self._api.patch(self._path, {"metadata": bound, "spec": {"volumeName": self._name}})

    def give_up(self) -> None:
        """Fail the binding, and leave the pod a claim that no node can satisfy."""
        changes = {"annotations": {_SELECTED_NODE: None}}
        self._api.patch(self._path, {"metadata": changes, "spec": {"volumeName": "missing"}})


def bound_claim(name: str, mode: str) -> list[Json]:
    """A claim and its volume, which every node reaches."""
    common: Json = {"accessModes": [mode], "storageClassName": ""}
    source: Json = {"csi": {"driver": "example.com", "volumeHandle": name}}
    claim_spec = {**common, "volumeName": name, "resources": {"requests": _SIZE}}
    annotations = {"pv.kubernetes.io/bind-completed": "yes"}
    claim: Json = {"metadata": {"name": name, "namespace": "default", "annotations": annotations}}
    volume: Json = {"metadata": {"name": name}, "spec": {**common, **source, "capacity": _SIZE}}
    return [
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **claim, "spec": claim_spec},
        {"apiVersion": "v1", "kind": "PersistentVolume", **volume},
    ]


def mounting(claim: str) -> Json:
    """Part of a pod's spec."""
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}

"""Stands in for every node's kubelet. It runs nothing, and only reports as a kubelet would."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from .api import Api, ApiError, Json, object_path
from .cluster import node_of
from .process import HarnessError, Service

_PODS = "/api/v1/pods"

# The reason and the message, or None to admit the pod.
Admission = Callable[[Json], "tuple[str, str] | None"]


class Kubelet(Service):
    """Marks bound pods Running and Ready, unless `admit` rejects them, and ends deleted ones."""

    def __init__(self, api: Api, admit: Admission = lambda pod: None) -> None:
        self.admit = admit
        self.ends_pods = True
        self.readies_pods = True
        self.rejected: list[Json] = []
        self._api = api
        self._judged: set[str] = set()
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self._failure:
            raise HarnessError(f"the stand-in kubelet failed: {self._failure!r}")

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._follow()
        except Exception as failure:
            self._failure = failure

    def _follow(self) -> None:
        """Each watch lasts a second, so that stop() does not wait for long."""
        listing = self._api.get(_PODS)
        version = listing["metadata"]["resourceVersion"]
        for pod in listing["items"]:
            self._sync(pod)
        while not self._stopping.is_set():
            for event in self._api.watch(_PODS, version, 1):
                if event["type"] == "ERROR" or self._stopping.is_set():
                    return
                version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "DELETED":
                    self._sync(event["object"])

    def _sync(self, pod: Json) -> None:
        metadata = pod["metadata"]
        path = object_path({"apiVersion": "v1", "kind": "Pod", **pod})
        if not node_of(pod) or ("deletionTimestamp" in metadata and not self.ends_pods):
            return
        # The pod may be gone by now, or a StatefulSet may have made another of its name.
        with suppress(ApiError):
            if metadata.get("deletionGracePeriodSeconds"):
                if metadata.get("finalizers"):  # A Job's controller may wait for the last phase.
                    ended = {"metadata": {"uid": metadata["uid"]}, "status": {"phase": "Failed"}}
                    self._api.patch(f"{path}/status", ended)
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                self._api.request("DELETE", path, options)
            elif pod["status"]["phase"] == "Pending" and metadata["uid"] not in self._judged:
                self._judged.add(metadata["uid"])
                patch = {"metadata": {"uid": metadata["uid"]}, "status": self._status_of(pod)}
                self._api.patch(f"{path}/status", patch)

    def _status_of(self, pod: Json) -> Json:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        if rejection := self.admit(pod):
            self.rejected.append(pod)
            reason, message = rejection[0], f"Pod was rejected: {rejection[1]}"
            return {"phase": "Failed", "reason": reason, "message": message, "startTime": now}
        conditions = [
            {"type": kind, "status": str(holds), "lastTransitionTime": now}
            for kind, holds in (("PodScheduled", True), ("Ready", self.readies_pods))
        ]
        return {"phase": "Running", "conditions": conditions, "startTime": now}

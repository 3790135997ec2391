"""Whether pods are ready, and every moment at which a service lost a ready one."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .api import Api, Json, object_path
from .pods import pod
from .process import PATIENCE, HarnessError

_PODS = "/api/v1/pods"


def is_ready(each: Json) -> bool:
    """As for a Service's endpoints, a pod that has been told to end is not."""
    conditions = {item["type"]: item["status"] for item in each["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in each["metadata"]


def set_ready(api: Api, each: Json, ready: bool = True) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = [{"type": "Ready", "status": str(ready), "lastTransitionTime": now}]
    path = object_path({"apiVersion": "v1", "kind": "Pod", **each})
    api.patch(f"{path}/status", {"status": {"conditions": conditions}})


class Loss(NamedTuple):
    version: int  # The resourceVersion, by which etcd orders changes to all kinds of objects.
    app: str
    pod: str
    ready_after: int


class ReadyPods:
    """Replays the API server's watch, so it misses no state, however short.

    A service is the pods with one value of the label `app`. The API server keeps changes for about
    a minute, so a longer test must read the losses in between.
    """

    def __init__(self, api: Api) -> None:
        listing = api.get(_PODS)
        self._api = api
        self._version = listing["metadata"]["resourceVersion"]
        self._ready: dict[str, set[str]] = {}
        self._losses: list[Loss] = []
        for each in listing["items"]:
            self._note(each, is_ready(each))
        self.at_first = {app: len(uids) for app, uids in self._ready.items()}

    def losses(self) -> list[Loss]:
        marker = pod("end-of-replay", spec={"schedulerName": "none"})
        uid = self._api.create(marker)["metadata"]["uid"]
        self._api.delete(object_path(marker))
        for event in self._api.watch(_PODS, self._version, int(PATIENCE)):
            each, is_gone = event["object"], event["type"] == "DELETED"
            if event["type"] == "ERROR":
                break
            self._version = each["metadata"]["resourceVersion"]
            self._note(each, is_ready(each) and not is_gone)
            if is_gone and each["metadata"]["uid"] == uid:
                return self._losses
        raise HarnessError("the watch of pods ended early")

    def _note(self, each: Json, ready: bool) -> None:
        metadata = each["metadata"]
        app = metadata.get("labels", {}).get("app", "")
        uids = self._ready.setdefault(app, set())
        if ready and app:
            uids.add(metadata["uid"])
        elif metadata["uid"] in uids:
            uids.remove(metadata["uid"])
            version = int(metadata["resourceVersion"])
            self._losses.append(Loss(version, app, metadata["name"], len(uids)))


@contextmanager
def never_fewer_ready(api: Api, **least: int) -> Iterator[None]:
    """Fail if a service ever has fewer ready pods than at first, or than is given for it."""
    pods = ReadyPods(api)
    yield
    least = {**pods.at_first, **least}
    if dips := [loss for loss in pods.losses() if loss.ready_after < least.get(loss.app, 0)]:
        raise HarnessError(f"services fell below {least} ready pods: {dips}")

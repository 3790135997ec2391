"""A cluster whose changes return once kube-scheduler has taken them in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .api import Json
from .cluster import Cluster, node_of
from .control_plane import ControlPlane
from .nodes import cpu_node
from .process import Process

# The control plane must give kube-scheduler this flag. It is too slow for benchmarks.
LOG_EVENTS = "--vmodule=eventhandlers=3"


class PacedCluster(Cluster):
    """kube-scheduler fills its cache and its queue from separate goroutines.

    So it may try a pod before it knows of a node or a bound pod that was created first, or of a
    deletion. Here each such change waits for the line that its event handler logs.
    """

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane.api)
        self._plane = plane

    def create(self, *manifests: Json) -> None:
        for manifest in manifests:
            with self._awaiting("Add", manifest):
                super().create(manifest)

    def delete(self, *manifests: Json) -> None:
        for manifest in manifests:
            with self._awaiting("Delete", {**self.get(manifest), "kind": manifest["kind"]}):
                super().delete(manifest)

    def await_node_changes(self) -> None:
        """Return once kube-scheduler knows of all changes to nodes, which it takes in order."""
        marker = {**cpu_node("marker"), "spec": {"unschedulable": True}}
        self.create(marker)
        self.delete(marker)

    @contextmanager
    def _awaiting(self, verb: str, changed: Json) -> Iterator[None]:
        line = _event_line(verb, changed)
        schedulers = [each for each in self._plane.schedulers if line and each.running()]
        before = [each.output().count(line) for each in schedulers]
        yield
        for scheduler, count in zip(schedulers, before, strict=True):
            scheduler.wait_until(partial(_has_logged_more, scheduler, line, count), line)


def _has_logged_more(scheduler: Process, line: str, count: int) -> bool:
    return scheduler.output().count(line) > count


def _event_line(verb: str, changed: Json) -> str:
    """Return what kube-scheduler logs for a change to its cache, or nothing for any other."""
    metadata = changed["metadata"]
    has_ended = changed.get("status", {}).get("phase") in ("Succeeded", "Failed")
    if has_ended or (verb == "Delete" and metadata.get("finalizers")):
        return ""
    if changed["kind"] == "Node":
        return f'"{verb} event for node" node="{metadata["name"]}"'
    if changed["kind"] == "Pod" and node_of(changed):
        return f'"{verb} event for scheduled pod" pod="{metadata["namespace"]}/{metadata["name"]}"'
    return ""

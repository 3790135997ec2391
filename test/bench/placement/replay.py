"""Plays a workload's arrivals and ends, in order, against a running kube-scheduler."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from harness import PATIENCE, Api, HarnessError, Json, node_of, refusal_of

from .workload import Job

_PODS = "/api/v1/namespaces/default/pods"

Placements = dict[int, str | None]  # By the job's index; None if it was refused.


def replay(api: Api, jobs: Sequence[Job], pods: Sequence[Json], burst: int) -> Placements:
    """Keep at most `burst` pods waiting, and drop those that are refused.

    Only the order of events matters, so no time is spent between them. A pod ends only once all
    earlier arrivals have their verdicts.
    """
    endings: list[tuple[float, int]] = []
    with closing(_changes(api, api.get(_PODS)["metadata"]["resourceVersion"])) as changes:
        player = _Player(api, pods, changes)
        for index, job in enumerate(jobs):
            while endings and endings[0][0] <= (job.arrival or 0):
                player.settle(verdicts=index)
                _, ended = heapq.heappop(endings)
                if player.placements[ended]:
                    player.delete(ended)
            player.settle(verdicts=index + 1 - burst)
            api.request("POST", _PODS, pods[index])
            if job.end is not None:
                heapq.heappush(endings, (job.end, index))
        player.settle(verdicts=len(jobs))
    return player.placements


class _Player:
    def __init__(self, api: Api, pods: Sequence[Json], changes: Iterator[Json]) -> None:
        self.placements: Placements = {}
        self._api = api
        self._names = [pod["metadata"]["name"] for pod in pods]
        self._indexes = {name: index for index, name in enumerate(self._names)}
        self._changes = changes
        self._leaving: set[int] = set()

    def delete(self, index: int) -> None:
        self._api.delete(f"{_PODS}/{self._names[index]}")
        self._leaving.add(index)

    def settle(self, verdicts: int) -> None:
        """Wait for this many verdicts in all, and until the watch has shown every deletion."""
        while len(self.placements) < verdicts or self._leaving:
            event = next(self._changes)
            pod = event["object"]
            index = self._indexes.get(pod["metadata"]["name"])
            if index is None:
                continue
            if event["type"] == "DELETED":
                self._leaving.discard(index)
            elif index not in self.placements and (node_of(pod) or refusal_of(pod)):
                self.placements[index] = node_of(pod)
                if not node_of(pod):
                    self.delete(index)


def _changes(api: Api, version: str) -> Generator[Json, None, None]:
    """Yield the watch events of pods after `version`."""
    while True:
        watched_from = version
        for event in api.watch(_PODS, version, int(PATIENCE)):
            if event["type"] == "ERROR":
                raise HarnessError(f"the watch of pods failed: {event['object']['message']}")
            version = event["object"]["metadata"]["resourceVersion"]
            yield event
        if version == watched_from:
            raise HarnessError(f"kube-scheduler gave no verdict for {PATIENCE:g} s")

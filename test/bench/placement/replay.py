"""Plays a workload's arrivals and ends, in order, against a running kube-scheduler."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Sequence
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
    indexes = {pod["metadata"]["name"]: index for index, pod in enumerate(pods)}
    placements: Placements = {}
    endings: list[tuple[float, int]] = []

    def delete(index: int) -> None:
        api.delete(f"{_PODS}/{pods[index]['metadata']['name']}")

    def await_verdicts(count: int) -> None:
        while len(placements) < count:
            pod = next(changes)
            index = indexes.get(pod["metadata"]["name"])
            if index is not None and index not in placements and (node_of(pod) or refusal_of(pod)):
                placements[index] = node_of(pod)
                if not node_of(pod):
                    delete(index)

    version = api.get(_PODS)["metadata"]["resourceVersion"]
    with closing(_changes(api, version)) as changes:
        for index, job in enumerate(jobs):
            while endings and endings[0][0] <= (job.arrival or 0):
                await_verdicts(index)
                _, ended = heapq.heappop(endings)
                if placements[ended]:
                    delete(ended)
            await_verdicts(index + 1 - burst)
            api.request("POST", _PODS, pods[index])
            if job.end is not None:
                heapq.heappush(endings, (job.end, index))
        await_verdicts(len(jobs))
    return placements


def _changes(api: Api, version: str) -> Generator[Json, None, None]:
    """Yield each new state of a pod after `version`."""
    while True:
        watched_from = version
        for event in api.watch(_PODS, version, int(PATIENCE)):
            if event["type"] == "ERROR":
                raise HarnessError(f"the watch of pods failed: {event['object']['message']}")
            version = event["object"]["metadata"]["resourceVersion"]
            yield event["object"]
        if version == watched_from:
            raise HarnessError(f"kube-scheduler gave no verdict for {PATIENCE:g} s")

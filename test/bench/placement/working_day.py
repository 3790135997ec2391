"""An ordinary cluster's day: taints, zones and controllers, and no annotation of ours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from random import Random

from harness import Cluster, Json, controllers, node_of
from harness.fleet import CHAT, EMBEDDING, NOTEBOOK, POOL, SWEEP, TRAINING, TUNING, WEB, Fleet, Kind
from harness.nodes import GPU, ZONE

from . import claims
from .results import IN_ONE_ZONE, LARGE_WAITING, ON_PARTS, OTHERS_WAITING, Figures

CHANGES = 40  # In a day with churn.

_PARTIAL_POOLS = ("t4", "a100")

# How many workloads of each kind a day has, and the numbers of pods that each may have.
_DAY = {
    CHAT: (3, (2, 3, 4)),
    EMBEDDING: (3, (2, 3)),
    NOTEBOOK: (16, (1,)),
    SWEEP: (2, (3, 5)),
    TUNING: (3, (1,)),
    WEB: (1, (6,)),
    TRAINING: (1, (2,)),
}


def _usual_fleet(_rng: Random) -> Fleet:
    return Fleet({"h100": 12, "l4": 6, "t4": 3, "a100": 2, "cpu": 6}, zones=3)


def _drawn_fleet(rng: Random) -> Fleet:
    ranges = {"h100": (8, 24), "l4": (0, 9), "t4": (1, 5), "a100": (0, 3), "cpu": (3, 9)}
    return Fleet({pool: rng.randint(*ends) for pool, ends in ranges.items()}, rng.randint(2, 4))


class _Draws:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._serials = count()

    def workload(self, kind: Kind) -> Json:
        return kind.workload(f"{kind.name}-{next(self._serials)}", self._rng.choice(_DAY[kind][1]))

    def morning(self) -> list[tuple[Kind, Json]]:
        workloads = [(kind, self.workload(kind)) for kind in _DAY for _ in range(_DAY[kind][0])]
        self._rng.shuffle(workloads)
        return workloads


def _last(fleet: Fleet) -> Json:
    """It fits if the day has left all but five of the large nodes empty."""
    return TRAINING.workload("last", fleet.nodes_by_pool["h100"] - 5)


@dataclass(frozen=True)
class Day:
    name: str
    fleet: Callable[[Random], Fleet]
    changes: int = 0
    through_dra: bool = False

    def cluster(self, seed: int) -> list[Json]:
        """Return all that exists before the first workload."""
        nodes = self.fleet(Random(seed)).nodes()
        return claims.offering(nodes) if self.through_dra else list(nodes)

    def _asking(self, workload: Json) -> Json:
        if self.through_dra:
            claims.claiming(workload["spec"]["template"])
        return workload

    def workloads(self, seed: int) -> list[Json]:
        """Return those of a day without changes, in order."""
        rng = Random(seed)
        fleet = self.fleet(rng)
        morning = [workload for _, workload in _Draws(rng).morning()]
        return [self._asking(workload) for workload in (*morning, _last(fleet))]

    def play(self, cluster: Cluster, seed: int) -> Figures:
        """Each step waits until the one before is decided. No draw depends on an outcome."""
        rng = Random(seed)
        fleet = self.fleet(rng)
        draws = _Draws(rng)
        workloads = draws.morning()
        for _, workload in workloads:
            controllers.run(cluster, self._asking(workload))
        for _ in range(self.changes):
            index = rng.randrange(len(workloads))
            kind, workload = workloads[index]
            if workload["kind"] != "Deployment":
                controllers.remove(cluster, workload)
                workloads[index] = kind, draws.workload(kind)
                controllers.run(cluster, self._asking(workloads[index][1]))
            else:
                controllers.roll(cluster, workload)
                controllers.scale(cluster, workload, rng.randint(2, max(_DAY[kind][1])))
        last = self._asking(_last(fleet))
        controllers.run(cluster, last)
        return _measure(cluster, [last, *(workload for _, workload in workloads)])


def gpus_of(workload: Json) -> int:
    """Return what each of its pods asks for."""
    template = workload["spec"]["template"]
    (container,) = template["spec"]["containers"]
    return int(container["resources"]["limits"].get(GPU, 0)) + claims.gpus_claimed(template)


def _measure(cluster: Cluster, workloads: list[Json]) -> Figures:
    nodes = cluster.api.get("/api/v1/nodes")["items"]
    labels = {node["metadata"]["name"]: node["metadata"]["labels"] for node in nodes}
    figures = dict.fromkeys((LARGE_WAITING, OTHERS_WAITING, IN_ONE_ZONE, ON_PARTS), 0.0)
    for workload in workloads:
        gpus = gpus_of(workload)
        homes = [node_of(each) for each in controllers.pods_of(cluster, workload)]
        placed = [labels[home] for home in homes if home]
        figures[LARGE_WAITING if gpus == 8 else OTHERS_WAITING] += len(homes) - len(placed)
        if workload["kind"] == "Deployment":
            figures[IN_ONE_ZONE] += len({each[ZONE] for each in placed}) == 1
        if gpus > 1:
            figures[ON_PARTS] += sum(each[POOL] in _PARTIAL_POOLS for each in placed)
    return figures


DAYS = {
    day.name: day
    for day in (
        Day("working-day", _usual_fleet),
        Day("working-day-churn", _usual_fleet, CHANGES),
        Day("working-day-fleets", _drawn_fleet),
        Day("working-day-dra", _usual_fleet, through_dra=True),
    )
}

"""An ordinary cluster's day: taints, zones and controllers, and no annotation of ours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

import yaml

from harness import Cluster, Json, controllers, node_of
from harness import fleet as kinds
from harness.fleet import POD_RULE, Fleet, Kind, is_part, is_small, preferring_parts
from harness.nodes import GPU, ZONE

from . import claims
from .results import HARMED, IN_ONE_ZONE, LARGE_WAITING, OTHERS_WAITING, Figures

CHANGES = 40  # In a day with churn.

# How many workloads of each kind a day has, and the numbers of pods that each may have.
_DAY = {
    kinds.CHAT: (2, (2, 3, 4)),
    kinds.MODEL_SERVER: (1, (2, 3, 4)),
    kinds.EMBEDDING: (3, (2, 3)),
    kinds.NOTEBOOK: (16, (1,)),
    kinds.SWEEP: (1, (3, 5)),
    kinds.ONE_GPU_TRAINING: (1, (3, 5)),
    kinds.TUNING: (3, (1,)),
    kinds.WEB: (1, (6,)),
    kinds.TRAINING: (1, (2,)),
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
    return kinds.TRAINING.workload("last", fleet.nodes_by_pool["h100"] - 5)


@dataclass(frozen=True)
class Day:
    name: str
    fleet: Callable[[Random], Fleet]
    changes: int = 0
    through_dra: bool = False
    is_marked: bool = False  # A pod rule, or for the rivals an affinity, names the small pods.

    def config(self, base: Path | None, directory: Path) -> Path | None:
        """Return slicewise's config file for this day."""
        if not self.is_marked:
            return base
        config = yaml.safe_load(base.read_text()) if base else {"apiVersion": "slicewise/v1"}
        config["podRules"] = [*(config.get("podRules") or []), POD_RULE]
        path = directory / "marked.yaml"
        path.write_text(yaml.safe_dump(config))
        return path

    def cluster(self, seed: int) -> list[Json]:
        """Return all that exists before the first workload."""
        nodes = self.fleet(Random(seed)).nodes()
        return claims.offering(nodes) if self.through_dra else list(nodes)

    def _asking(self, workload: Json, policy: str) -> Json:
        if self.through_dra:
            claims.claiming(workload["spec"]["template"])
        return preferring_parts(workload) if self.is_marked and policy != "slicewise" else workload

    def workloads(self, seed: int, policy: str) -> list[Json]:
        """Return those of a day without changes, in order."""
        rng = Random(seed)
        fleet = self.fleet(rng)
        morning = [workload for _, workload in _Draws(rng).morning()]
        return [self._asking(workload, policy) for workload in (*morning, _last(fleet))]

    def play(self, cluster: Cluster, seed: int, policy: str) -> Figures:
        """Each step waits until the one before is decided. No draw depends on an outcome."""
        rng = Random(seed)
        fleet = self.fleet(rng)
        draws = _Draws(rng)
        workloads = draws.morning()
        for _, workload in workloads:
            controllers.run(cluster, self._asking(workload, policy))
        for _ in range(self.changes):
            index = rng.randrange(len(workloads))
            kind, workload = workloads[index]
            if workload["kind"] != "Deployment":
                controllers.remove(cluster, workload)
                workloads[index] = kind, draws.workload(kind)
                controllers.run(cluster, self._asking(workloads[index][1], policy))
            else:
                controllers.roll(cluster, workload)
                controllers.scale(cluster, workload, rng.randint(2, max(_DAY[kind][1])))
        last = self._asking(_last(fleet), policy)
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
    figures = dict.fromkeys((LARGE_WAITING, OTHERS_WAITING, IN_ONE_ZONE, HARMED), 0.0)
    for workload in workloads:
        gpus = gpus_of(workload)
        homes = [node_of(each) for each in controllers.pods_of(cluster, workload)]
        placed = [labels[home] for home in homes if home]
        figures[LARGE_WAITING if gpus == 8 else OTHERS_WAITING] += len(homes) - len(placed)
        if workload["kind"] == "Deployment":
            figures[IN_ONE_ZONE] += len({each[ZONE] for each in placed}) == 1
        if gpus > 0 and not is_small(workload):
            figures[HARMED] += sum(is_part(home) for home in homes if home)
    return figures


DAYS = {
    day.name: day
    for day in (
        Day("working-day", _usual_fleet),
        Day("working-day-churn", _usual_fleet, CHANGES),
        Day("working-day-fleets", _drawn_fleet),
        Day("working-day-marked", _usual_fleet, is_marked=True),
        Day("working-day-marked-churn", _usual_fleet, CHANGES, is_marked=True),
        Day("working-day-marked-fleets", _drawn_fleet, is_marked=True),
        Day("working-day-dra", _usual_fleet, through_dra=True),
    )
}

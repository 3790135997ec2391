"""Demand shifts between whole cards and small slices, and a second stands for a minute.

Every layout gets the same jobs at the same moments. The fixed ones are pools of one cluster, and
the one that `rebalance --reconfigure` changes has a cluster to itself.
"""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from harness import ControlPlane, HarnessError, Json, Process, pod, slicewise_binary
from harness.gpu_operator import APPLY, MIG_CONFIG, WHOLE, GpuOperator, Machine
from harness.gpu_operator import layouts_map, machine
from harness.nodes import GPU

SHIFTING = "shifting-demand"
RECONFIGURED = "rebalance --reconfigure"

_SLICE = "nvidia.com/mig-1g.10gb"
_SLICED = "all-1g.10gb"
_NODES, _CARDS = 4, 2

# For each kind: the devices in demand at its peak, and the least and most minutes that a job runs.
_DEMAND = {GPU: (4.8, 5, 15), _SLICE: (32, 10, 30)}
_OFF_PEAK = 0.25

# The defaults in compressed time, except that --interval cannot be under a second.
_FLAGS = ("--min-wait=5s", "--cooldown=60s", "--interval=1s", "--timeout=10s")


@dataclass(frozen=True)
class Arrival:
    minute: float
    resource: str
    minutes: float


@dataclass(frozen=True)
class Outcome:
    """Waits are means, in minutes. A job that never started counts until the end of the run."""

    layout: str
    wait: float
    slice_wait: float
    card_wait: float
    never_started: int
    changes: int
    harmed: int


@dataclass(frozen=True)
class Shift:
    peaks: Sequence[str] = (GPU, _SLICE, GPU)
    peak_minutes: int = 60
    last_minutes: int = 30  # In which no job arrives.
    sliced_cards: Sequence[int] = (2, 3, 4, 5, 6)  # Of each fixed layout.

    def arrivals(self, seed: int) -> list[Arrival]:
        dice = random.Random(seed)
        jobs = []
        for index, peak in enumerate(self.peaks):
            for resource, (devices, least, most) in _DEMAND.items():
                rate = devices / fmean((least, most)) * (1 if resource == peak else _OFF_PEAK)
                for _ in range(round(rate * self.peak_minutes)):
                    minute = (index + dice.random()) * self.peak_minutes
                    jobs.append(Arrival(minute, resource, dice.uniform(least, most)))
        return sorted(jobs, key=lambda job: job.minute)

    def fixed_pools(self) -> dict[str, list[Machine]]:
        return {
            f"{count} of {_NODES * _CARDS} cards sliced": _pool(f"fixed-{count}", count)
            for count in self.sliced_cards
        }


def changing_pool() -> dict[str, list[Machine]]:
    return {RECONFIGURED: _pool("changing", _NODES * _CARDS // 2)}


def _pool(name: str, sliced: int) -> list[Machine]:
    machines = []
    for index in range(_NODES):
        count = max(0, min(_CARDS, sliced - index * _CARDS))
        layout = _SLICED if count else WHOLE
        machines.append(machine(f"{name}-{index}", layout, cards=_CARDS, labels={"pool": name}))
        if 0 < count < _CARDS:
            machines[-1].cards[count:] = [None] * (_CARDS - count)
            machines[-1].labels[MIG_CONFIG] = "custom"
    return machines


class Site:
    """One cluster's pools, and the jobs that were sent to them."""

    def __init__(self, pools: dict[str, list[Machine]]) -> None:
        self._pools = pools
        self.machines = [each for pool in pools.values() for each in pool]
        self._jobs: dict[str, tuple[str, Arrival, float]] = {}
        self._started: dict[str, float] = {}
        self._ended: set[str] = set()

    def objects(self) -> list[Json]:
        return [layouts_map(), *(each.node() for each in self.machines)]

    def operator(self, plane: ControlPlane) -> GpuOperator:
        """A change takes about three minutes, and takes the devices of any pod that is there."""
        operator = GpuOperator(plane.api, *self.machines)
        operator.delays[APPLY] = 1.5
        operator.pods_open_devices = False
        return operator

    def admit(self, bound: Json) -> None:
        self._started[bound["metadata"]["name"]] = time.monotonic()

    def submit(self, plane: ControlPlane, job: Arrival) -> None:
        for layout, machines in self._pools.items():
            name = f"job-{len(self._jobs)}"
            spec = {"nodeSelector": {"pool": machines[0].labels["pool"]}}
            self._jobs[name] = layout, job, time.monotonic()
            plane.api.create(pod(name, 1, resource=job.resource, spec=spec))

    def end_jobs(self, plane: ControlPlane) -> None:
        now = time.monotonic()
        for name, started in self._started.copy().items():
            if name not in self._ended and now >= started + self._jobs[name][1].minutes:
                self._ended.add(name)
                plane.api.delete(f"/api/v1/namespaces/default/pods/{name}")

    def outcomes(self, operator: GpuOperator) -> list[Outcome]:
        return [self._outcome(layout, operator, time.monotonic()) for layout in self._pools]

    def _outcome(self, layout: str, operator: GpuOperator, now: float) -> Outcome:
        waits: dict[str, list[float]] = {GPU: [], _SLICE: []}
        names = {name for name, (pool, _, _) in self._jobs.items() if pool == layout}
        for name in names:
            _, job, created = self._jobs[name]
            waits[job.resource].append(self._started.get(name, now) - created)
        return Outcome(
            layout,
            wait=fmean(waits[GPU] + waits[_SLICE]),
            slice_wait=fmean(waits[_SLICE]),
            card_wait=fmean(waits[GPU]),
            never_started=len(names - set(self._started)),
            changes=len(operator.seen),
            harmed=len(names & set(operator.harmed)),
        )


def start_rebalancer(plane: ControlPlane, log: Path) -> Process:
    command = ["rebalance", "--apply", "--watch", "--reconfigure=pool=changing", *_FLAGS]
    return Process([slicewise_binary(), *command, "--kubeconfig", plane.admin_kubeconfig], log)


def play(shift: Shift, seed: int, sites: dict[Site, ControlPlane], rebalancer: Process) -> None:
    jobs = shift.arrivals(seed)
    start = time.monotonic()
    end = len(shift.peaks) * shift.peak_minutes + shift.last_minutes
    while (now := time.monotonic() - start) < end:
        due = jobs.pop(0) if jobs and jobs[0].minute <= now else None
        for site, plane in sites.items():
            site.end_jobs(plane)
            if due:
                site.submit(plane, due)
        time.sleep(0 if due else 0.05)
    if not rebalancer.running():
        raise HarnessError(f"rebalance ended early\n{rebalancer.tail()}")

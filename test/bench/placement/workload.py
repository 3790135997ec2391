"""A cluster with the pods that come and go on it, and the two ways in which they arrive."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from harness import Json, pod
from harness.nodes import GPU, tainted
from harness.pods import tolerating

from . import claims

MODEL_LABEL = "nvidia.com/gpu.product"
ONLY_WHOLE = "whole"
ANY_MODE = "whole,mig,time-sliced"

LIFETIME = 1000.0  # The mean, in seconds of simulated time.


@dataclass(frozen=True)
class Job:
    cpu_milli: int
    memory_mib: int
    units: int
    resource: str = GPU
    accept: str | None = None
    model: str | None = None  # The only GPU model that it runs on.
    arrival: float | None = None
    end: float | None = None
    gpu_memory_mib: int | None = None

    def manifest(self, index: int) -> Json:
        manifest = pod(
            f"pod-{index:05}",
            self.units,
            resource=self.resource,
            cpu=f"{self.cpu_milli}m",
            memory=f"{self.memory_mib}Mi",
            accept=self.accept,
            gpu_memory=f"{self.gpu_memory_mib}Mi" if self.gpu_memory_mib else None,
            spec={"nodeSelector": {MODEL_LABEL: self.model}} if self.model else None,
        )
        return tolerating(manifest)


@dataclass(frozen=True)
class Workload:
    nodes: list[Json]
    jobs: list[Job]  # In order of arrival.
    through_dra: bool = False

    def __post_init__(self) -> None:
        """As in most clusters, the nodes have the GPU taint. Every job tolerates it."""
        for node in self.nodes:
            if "spec" not in node:
                tainted(node)

    def cluster(self) -> list[Json]:
        """Return all that exists before the first pod."""
        return claims.offering(self.nodes) if self.through_dra else self.nodes

    def asking(self, pod: Json) -> Json:
        return claims.claiming(pod) if self.through_dra else pod


def fill(
    rng: random.Random,
    jobs: Sequence[Job],
    units: float,
    counts: Callable[[Job], bool] = lambda job: True,
) -> list[Job]:
    """Draw jobs that never end, until those that count ask for `units`."""
    drawn: list[Job] = []
    asked = 0
    while asked < units:
        drawn.append(rng.choice(jobs))
        asked += drawn[-1].units if counts(drawn[-1]) else 0
    return drawn


def churn(
    rng: random.Random, jobs: Sequence[Job], units: float, until: float, since: float = 0
) -> list[Job]:
    """Draw Poisson arrivals with exponential lifetimes, which would hold `units` on average."""
    rate = units / fmean(job.units for job in jobs) / LIFETIME
    drawn: list[Job] = []
    now = since
    while (now := now + rng.expovariate(rate)) < until:
        end = now + rng.expovariate(1 / LIFETIME)
        drawn.append(replace(rng.choice(jobs), arrival=now, end=end))
    return drawn

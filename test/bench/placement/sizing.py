"""The right-sizing scenarios: one set of pods, asking for its GPUs in three ways."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from statistics import fmean

from harness import Json, mig_mixed_node, mig_single_node, whole_node
from harness.nodes import H100

from .results import Figures
from .scenarios import DURATION, LOAD, MIG_LAYOUTS, WARM_UP, Scenario
from .simulator import Simulator
from .trace import Request, Trace
from .workload import ONLY_WHOLE, Job, Workload, churn

# How the pods ask.
PLAIN = "nvidia.com/gpu"
HAND_PICKED = "hand-picked"
RIGHT_SIZED = "right-sized"

_NODES = 40  # Half of them are partitioned.
_CARDS = 4
_SIZE: Json = {"cpu": 96, "memory": "768Gi"}
_UNIFORM_LAYOUTS = ({"1g.10gb": 7}, {"2g.20gb": 3}, {"3g.40gb": 2}, {"3g.40gb": 2})
_RIVALS = ("stock", "tuned", "slicewise")


@dataclass(frozen=True)
class SizingScenario:
    name: str
    load: float = LOAD
    only_parts: bool = False  # Only the pods that use part of a card.
    is_single: bool = False  # Slices are advertised as nvidia.com/gpu, so all are within reach.

    def asking(self, way: str) -> Scenario:
        build = partial(_workload, self, way == HAND_PICKED)
        name = f"{self.name}-{way}" if way == HAND_PICKED else self.name
        return Scenario(name, build, WARM_UP, has_modes=True)


SIZING_SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        SizingScenario("sizing-mixed"),
        SizingScenario("sizing-light", load=0.5),
        SizingScenario("sizing-parts", only_parts=True),
        SizingScenario("sizing-single", is_single=True),
    )
}


def run(simulator: Simulator, scenario: SizingScenario, seed: int) -> dict[str, Figures]:
    """Name each result "WAY/POLICY", and that of right-sizing RIGHT_SIZED."""
    plain = simulator.run(scenario.asking(PLAIN), seed, _RIVALS, right_sizes=True)
    results = {RIGHT_SIZED: plain.pop("slicewise:right-sized")}
    plain["slicewise"] = plain.pop("slicewise:as-asked")
    results.update({f"{PLAIN}/{policy}": figures for policy, figures in plain.items()})
    if not scenario.is_single:
        picked = simulator.run(scenario.asking(HAND_PICKED), seed, _RIVALS)
        results.update({f"{HAND_PICKED}/{policy}": figures for policy, figures in picked.items()})
    return results


def _workload(scenario: SizingScenario, picks: bool, trace: Trace, rng: Random) -> Workload:
    choices = _UNIFORM_LAYOUTS if scenario.is_single else MIG_LAYOUTS
    layouts = [choices[index % len(choices)] for index in range(_NODES // 2)]
    slices = [name for layout in layouts for name, count in layout.items() for _ in range(count)]
    jobs = [
        _job(request)
        for request in trace.default
        if 0 < request.gpus <= _CARDS and (request.uses_part or not scenario.only_parts)
    ]
    units_per_card = sum(job.units for job in jobs) / sum(_cards(job, slices) for job in jobs)
    drawn = churn(rng, jobs, scenario.load * _NODES * _CARDS * units_per_card, DURATION)
    if picks:  # After the draw, so that both ways get the same pods.
        drawn = [_hand_picked(job, slices, rng) for job in drawn]
    return Workload(list(_nodes(layouts, scenario.is_single)), drawn)


def _nodes(layouts: Sequence[dict[str, int]], is_single: bool) -> Iterator[Json]:
    for index, layout in enumerate(layouts):
        yield whole_node(f"whole-{index:02}", _CARDS, **_SIZE)
        instances = {profile: _CARDS * count for profile, count in layout.items()}
        if is_single:
            ((profile, count),) = instances.items()
            yield mig_single_node(f"mig-{index:02}", count, profile, **_SIZE)
        else:
            yield mig_mixed_node(f"mig-{index:02}", _CARDS, instances, **_SIZE)


def _job(request: Request) -> Job:
    job = Job(request.cpu_milli, request.memory_mib, request.gpus, accept=ONLY_WHOLE)
    if not request.uses_part:
        return job
    need = max(H100.profiles["7g.80gb"] * request.gpu_milli // 1000, 1)
    return replace(job, accept="mig,whole", gpu_memory_mib=need)


def _smallest_fitting(job: Job, slices: Sequence[str]) -> list[str]:
    """Return the slices with the least memory that will do. A profile repeats by its supply."""
    need = job.gpu_memory_mib
    fitting = [name for name in slices if need and H100.profiles[name] >= need]
    least = min((H100.profiles[name] for name in fitting), default=0)
    return [name for name in fitting if H100.profiles[name] == least]


def _cards(job: Job, slices: Sequence[str]) -> float:
    fitting = _smallest_fitting(job, slices)
    return fmean(int(name[0]) / 7 for name in fitting) if fitting else job.units


def _hand_picked(job: Job, slices: Sequence[str], rng: Random) -> Job:
    fitting = _smallest_fitting(job, slices)
    return replace(job, resource=f"nvidia.com/mig-{rng.choice(fitting)}") if fitting else job

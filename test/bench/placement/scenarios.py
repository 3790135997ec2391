"""The scenarios. Each builds one workload from a trace and a seeded generator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random

from harness import Json, mig_mixed_node, mig_single_node, time_sliced_node, whole_node
from harness.nodes import Card

from .trace import Machine, Request, Trace
from .workload import ANY_MODE, LIFETIME, ONLY_WHOLE, Job, Workload, churn, fill

LOAD = 0.95
WARM_UP = 3 * LIFETIME
DURATION = 6 * LIFETIME

CARD_MIB = 16384  # The trace does not say, and no pod here states a need for GPU memory.
SCARCE_MODEL = "scarce"

# The instances on one card.
MIG_LAYOUTS = (
    {"1g.10gb": 7},
    {"2g.20gb": 3, "1g.10gb": 1},
    {"3g.40gb": 2},
    {"3g.40gb": 1, "2g.20gb": 1, "1g.10gb": 2},
    {"4g.40gb": 1, "1g.10gb": 3},
)


@dataclass(frozen=True)
class Scenario:
    name: str
    build: Callable[[Trace, Random], Workload]
    warm_up: float = 0  # Pods that arrive before this are not counted.
    has_modes: bool = False  # Pods accept certain modes, which baselines get as node affinity.

    def workload(self, trace: Trace, seed: int) -> Workload:
        return self.build(trace, Random(seed))


def _size(machine: Machine) -> Json:
    return {"cpu": f"{machine.cpu_milli}m", "memory": f"{machine.memory_mib}Mi"}


def _whole(machine: Machine) -> Json:
    card = Card(machine.model, CARD_MIB)
    return whole_node(machine.name, machine.gpus, card=card, **_size(machine))


def _on_whole_nodes(machines: Iterable[Machine], jobs: list[Job]) -> Workload:
    return Workload([_whole(machine) for machine in machines], jobs)


def _gpus(machines: Iterable[Machine]) -> int:
    return sum(machine.gpus for machine in machines)


def _job(request: Request) -> Job:
    return Job(request.cpu_milli, request.memory_mib, request.gpus)


def _jobs(requests: Iterable[Request]) -> list[Job]:
    return [_job(request) for request in requests]


def _filled(machines: Sequence[Machine], jobs: Sequence[Job], rng: Random) -> Workload:
    return _on_whole_nodes(machines, fill(rng, jobs, _gpus(machines)))


def _churned(machines: Sequence[Machine], jobs: Sequence[Job], rng: Random) -> Workload:
    return _on_whole_nodes(machines, churn(rng, jobs, LOAD * _gpus(machines), DURATION))


def fill_default(trace: Trace, rng: Random) -> Workload:
    return _filled(trace.machines, _jobs(trace.default), rng)


def fill_multigpu50(trace: Trace, rng: Random) -> Workload:
    return _filled(trace.machines, _jobs(trace.multigpu50), rng)


def fill_multigpu50_dra(trace: Trace, rng: Random) -> Workload:
    return replace(fill_multigpu50(trace, rng), through_dra=True)


def churn_default(trace: Trace, rng: Random) -> Workload:
    return _churned(trace.machines, _jobs(trace.default), rng)


def churn_multigpu50(trace: Trace, rng: Random) -> Workload:
    return _churned(trace.machines, _jobs(trace.multigpu50), rng)


def mixed(trace: Trace, rng: Random) -> Workload:
    nodes = []
    whole_gpus = 0
    for machine in trace.machines:
        if machine.model in ("T4", "P100"):
            card = Card(machine.model, CARD_MIB)
            node = time_sliced_node(machine.name, machine.gpus, 4, card=card, **_size(machine))
        elif machine.model == "G3":
            node = mig_single_node(machine.name, 7 * machine.gpus, **_size(machine))
        else:
            node = _whole(machine)
            whole_gpus += machine.gpus
        nodes.append(node)

    def annotated(request: Request) -> Job:
        accept = ANY_MODE if request.uses_part else ONLY_WHOLE
        return replace(_job(request), accept=accept if request.gpus else None)

    jobs = [annotated(request) for request in trace.default]
    return Workload(nodes, fill(rng, jobs, LOAD * whole_gpus, lambda job: job.accept == ONLY_WHOLE))


def _mig_cluster(rng: Random) -> tuple[list[Json], list[Job], int]:
    """Return 40 nodes of four cards, jobs for each profile in step with its supply, and that."""
    nodes = []
    supply: Counter[str] = Counter()
    for index, layout in enumerate(rng.sample(MIG_LAYOUTS * 8, 40)):
        instances = {profile: 4 * count for profile, count in layout.items()}
        nodes.append(mig_mixed_node(f"mig-{index:02}", 4, instances, cpu=64, memory="512Gi"))
        supply.update(instances)

    jobs = []
    for profile, count in sorted(supply.items()):
        for units in (1, 1, 1, 1, 2, 2, 4):
            slices = units * int(profile[0])
            for cpu_milli in (1000, 2000, 3000):  # A node has about 2,300 for each slice.
                job = Job(cpu_milli * slices, 12288 * slices, units, f"nvidia.com/mig-{profile}")
                jobs += [job] * count
    return nodes, jobs, sum(supply.values())


def mig_fill(_trace: Trace, rng: Random) -> Workload:
    nodes, jobs, units = _mig_cluster(rng)
    return Workload(nodes, fill(rng, jobs, units))


def mig_churn(_trace: Trace, rng: Random) -> Workload:
    nodes, jobs, units = _mig_cluster(rng)
    return Workload(nodes, churn(rng, jobs, LOAD * units, DURATION))


def _inference_and_training(trace: Trace) -> tuple[list[Job], list[Job]]:
    inference = _jobs(request for request in trace.default if request.uses_part)
    return inference, _jobs(request for request in trace.multigpu50 if request.gpus > 1)


def shift_fill(trace: Trace, rng: Random) -> Workload:
    machines = trace.machines[::3]
    inference, training = _inference_and_training(trace)
    half = _gpus(machines) / 2
    return _on_whole_nodes(machines, fill(rng, inference, half) + fill(rng, training, half))


def shift_churn(trace: Trace, rng: Random) -> Workload:
    machines = trace.machines[::3]
    inference, training = _inference_and_training(trace)
    units = LOAD * _gpus(machines)
    before = churn(rng, inference, units, until=WARM_UP)
    return _on_whole_nodes(machines, before + churn(rng, training, units, DURATION, since=WARM_UP))


def _small_cluster(trace: Trace, rng: Random) -> tuple[list[Machine], list[Job]]:
    """Return 3 to 10 nodes, and the jobs that one of them could hold."""
    machines = rng.sample(trace.machines, rng.randint(3, 10))
    return machines, _jobs(each for each in trace.multigpu50 if any(map(each.fits, machines)))


def small_fill(trace: Trace, rng: Random) -> Workload:
    return _filled(*_small_cluster(trace, rng), rng)


def small_churn(trace: Trace, rng: Random) -> Workload:
    return _churned(*_small_cluster(trace, rng), rng)


def _pinned_cluster(trace: Trace, rng: Random) -> tuple[list[Machine], list[Job]]:
    """Give a random eighth of the GPUs a model of their own, and pin a tenth of the GPU pods.

    The trace's own rare models differ in CPU too, which would steer the baselines by accident.
    """
    machines = trace.machines[::3]
    scarce: list[Machine] = []
    for machine in rng.sample(machines, len(machines)):
        if _gpus(scarce) < _gpus(machines) / 8:
            scarce.append(machine)
    pinned = [
        replace(_job(request), model=SCARCE_MODEL if request.gpus else None)
        for request in trace.default
        if any(map(request.fits, scarce))
    ]
    renamed = [replace(each, model=SCARCE_MODEL) if each in scarce else each for each in machines]
    return renamed, pinned + 9 * _jobs(trace.default)


def pinned_fill(trace: Trace, rng: Random) -> Workload:
    return _filled(*_pinned_cluster(trace, rng), rng)


def pinned_churn(trace: Trace, rng: Random) -> Workload:
    return _churned(*_pinned_cluster(trace, rng), rng)


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("fill-default", fill_default),
        Scenario("fill-multigpu50", fill_multigpu50),
        Scenario("fill-multigpu50-dra", fill_multigpu50_dra),
        Scenario("churn-default", churn_default, WARM_UP),
        Scenario("churn-multigpu50", churn_multigpu50, WARM_UP),
        Scenario("mixed", mixed, has_modes=True),
        Scenario("mig-fill", mig_fill),
        Scenario("mig-churn", mig_churn, WARM_UP),
        Scenario("shift-fill", shift_fill),
        Scenario("shift-churn", shift_churn, WARM_UP),
        Scenario("small-fill", small_fill),
        Scenario("small-churn", small_churn),
        Scenario("pinned-fill", pinned_fill),
        Scenario("pinned-churn", pinned_churn),
    )
}

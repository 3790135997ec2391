"""What placement loses when kube-scheduler shows slicewise only a sample of the nodes."""

from __future__ import annotations

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from random import Random

from bench.placement.results import REFUSED, WHOLE_REFUSED
from bench.placement.scenarios import SCENARIOS, Scenario
from bench.placement.simulator import Simulator
from bench.placement.trace import Trace, generate, read_openb
from bench.placement.workload import ANY_MODE, ONLY_WHOLE, Job, Workload
from harness import time_sliced_node, whole_node

from .session import Session

_SAMPLES = (100, 250, 500, 1000)  # nodes
_MOST_UNSAMPLED = 2000  # Past this many nodes, simulating without sampling takes minutes.
_SEED = 1
_AT_ONCE = 2


def _rare_whole(one_in: int, in_one_pool: bool, trace: Trace, rng: Random) -> Workload:
    """All nodes have room throughout, so a refusal means that a sample held no whole node."""
    count = len(trace.machines)
    whole_count = math.ceil(count / one_in)
    whole = range(whole_count) if in_one_pool else rng.sample(range(count), whole_count)
    nodes = [
        whole_node(name, 8) if index in whole else time_sliced_node(name, 4, 4)
        for index, name in enumerate(machine.name for machine in trace.machines)
    ]
    jobs = [Job(1000, 1024, 1, accept=ONLY_WHOLE), *[Job(1000, 1024, 1, accept=ANY_MODE)] * 2]
    return Workload(nodes, [rng.choice(jobs) for _ in range(6 * whole_count)])


_CASES = (
    (SCENARIOS["fill-default"], REFUSED),
    (SCENARIOS["fill-multigpu50"], REFUSED),
    (SCENARIOS["mixed"], WHOLE_REFUSED),
    (Scenario("rare-whole, scattered", partial(_rare_whole, 100, False)), WHOLE_REFUSED),
    (Scenario("rare-whole, one pool", partial(_rare_whole, 20, True)), WHOLE_REFUSED),
)


def _scaled(trace: Trace, nodes: int) -> Trace:
    machines = zip(range(nodes), itertools.cycle(trace.machines))
    return replace(trace, machines=[replace(each, name=f"node-{i:05}") for i, each in machines])


def _measure(session: Session, trace: Trace) -> None:
    nodes = len(trace.machines)
    samples = (*_SAMPLES, nodes) if nodes <= _MOST_UNSAMPLED else _SAMPLES
    percents = sorted({min(100, math.ceil(100 * sample / nodes)) for sample in samples})
    simulator = Simulator(trace, session.directory, config=None)

    def row(scenario: Scenario, figure: str) -> list[str]:
        stock = simulator.run(scenario, _SEED, ["stock"])["stock"]
        ours = [simulator.run(scenario, _SEED, ["slicewise"], p)["slicewise"] for p in percents]
        return [scenario.name, *(f"{figures[figure]:.2f}%" for figures in (stock, *ours))]

    columns = [f"{p}% ({min(nodes, max(100, nodes * p // 100)):,})" for p in percents]
    title = f"GPUs refused by share of nodes sampled: {trace.name}, {nodes:,} nodes"
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        rows = list(threads.map(lambda case: row(*case), _CASES))
    session.report.table(title, "Scenario", "stock", *columns).rows.extend(rows)


def sampling(session: Session) -> None:
    session.clear_stage()
    trace = read_openb(session.trace, stride=1) if session.trace else generate()
    for nodes in sorted({min(len(trace.machines), session.nodes), session.nodes}):
        _measure(session, _scaled(trace, nodes))

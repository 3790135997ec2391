"""Memory, the first sync, and how they grow with the cluster."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import dataclass

from .latency import EVENTS_A_SECOND, percentile_ms
from .report import at_most
from .session import Session
from .stage import PODS_PER_NODE, Stage

_BUDGET_MIB = 64
_FLAT = 1.05  # Memory counts as flat if it ends within this factor of where it was.
_BYTES_A_SECOND = 200e6  # What the first sync may take for parsing, on top of the download.
_STEP = 10


def sync(session: Session) -> None:
    stage = session.stage()
    seconds, size = stage.api.download()
    allowed = 1.5 * seconds + size / _BYTES_A_SECOND
    beside = f"1.5 x curl's {seconds:.2f} s + 1 s per 200 MB of {size / 1e6:,.0f}: {allowed:.2f} s"
    figure = f"{stage.sync_seconds:.2f} s"
    session.report.add(at_most("first sync", figure, beside, stage.sync_seconds / allowed, 1))


def memory(session: Session) -> None:
    stage = session.stage()
    for when, mib, bound in (
        ("synced", stage.synced_mib, 1),
        ("peak in the first list", stage.sync_peak_mib, 2),
        ("peak in a relist", stage.relist_peak_mib(), 2),
    ):
        figure, beside = f"{mib:.1f} MiB", f"{_BUDGET_MIB} MiB"
        session.report.add(at_most(f"memory, {when}", figure, beside, mib / _BUDGET_MIB, bound))


def soak(session: Session) -> None:
    stage = session.stage()
    stage.count("cache_events_total")  # The first scrape's memory is not the events' doing.
    before = stage.resident_mib()
    stage.take_events(session.events)
    after = stage.resident_mib()
    measure, beside = f"memory after {session.events:,} events", f"before: {before:.1f} MiB"
    session.report.add(at_most(measure, f"{after:.1f} MiB", beside, after / before, _FLAT))


@dataclass(frozen=True)
class _Size:
    nodes: int
    median_ms: float
    sync_seconds: float
    synced_mib: float


def _measure_size(session: Session, nodes: int) -> _Size:
    rounds, events = math.ceil(session.rounds / 5), math.ceil(session.events / 50)
    with ExitStack() as stack:
        stage = Stage(stack, session.directory, nodes)
        median_ms = percentile_ms(stage.load(rounds, alone=True), 50)
        pod_cpu_ms = stage.cpu_ms_a_pod(rounds)
        before = stage.cpu_seconds()
        stage.take_events(events)
        event_cpu_seconds = (stage.cpu_seconds() - before) / events
        peak_mib = max(stage.peak_mib(), stage.relist_peak_mib())
        stage.check_health()
    cells = {
        "Nodes": f"{nodes:,}",
        "Pods": f"{PODS_PER_NODE * nodes:,}",
        "Memory, synced": f"{stage.synced_mib:.0f} MiB",
        "Memory, peak": f"{peak_mib:.0f} MiB",
        "First sync": f"{stage.sync_seconds:.1f} s",
        "CPU for it": f"{stage.sync_cpu_seconds:.1f} s",
        "CPU for a pod, all nodes offered": f"{pod_cpu_ms:.2f} ms",
        f"CPU for {EVENTS_A_SECOND:,} events a second":
            f"{1000 * event_cpu_seconds * EVENTS_A_SECOND:.0f}m",
    }
    session.report.table("Sizing", *cells).rows.append(list(cells.values()))
    return _Size(nodes, median_ms, stage.sync_seconds, stage.synced_mib)


def growth(session: Session) -> None:
    session.clear_stage()
    counts = (math.ceil(session.nodes / _STEP), session.nodes, session.nodes * _STEP)
    sizes = [_measure_size(session, nodes) for nodes in counts]
    for small, large in zip(sizes, sizes[1:]):
        for what, unit, was, now in (
            ("median", "ms", small.median_ms, large.median_ms),
            ("first sync", "s", small.sync_seconds, large.sync_seconds),
            ("memory", "MiB", small.synced_mib, large.synced_mib),
        ):
            measure, beside = f"{what} at {large.nodes:,} nodes", f"at {small.nodes:,}: {was:.2f}"
            session.report.add(
                at_most(measure, f"{now:.2f} {unit}", f"{beside} {unit}", now / was, _STEP)
            )

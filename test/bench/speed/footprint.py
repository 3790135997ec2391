"""Memory, the first sync, and how they grow with the cluster."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import dataclass

from harness import pod

from .latency import EVENTS_A_SECOND, percentile_ms
from .session import Session
from .stage import PODS_PER_NODE, Stage

_STEP = 10


def sync(session: Session) -> None:
    stage = session.stage()
    seconds, size = stage.api.download()
    figure, beside = f"{stage.sync_seconds:.2f} s", f"curl, {size / 1e6:,.0f} MB: {seconds:.2f} s"
    session.report.compare("first sync", figure, beside, stage.sync_seconds / seconds)


def mib_after_readers(stage: Stage) -> float:
    """Readers share a snapshot of the cache, which stays in memory."""
    (waiting,) = stage.add_waiting([pod("explained", 1)])
    stage.read("/metrics", f"/api/explain?pod={waiting}")
    return stage.resident_mib()


def memory(session: Session) -> None:
    stage = session.stage()
    table = session.report.table(f"Memory with {PODS_PER_NODE * stage.nodes:,} pods", "When", "MiB")
    for when, mib in (
        ("Peak in the first list", stage.sync_peak_mib),
        ("Resident after a scrape and an explain", mib_after_readers(stage)),
        ("Peak in a relist", stage.relist_peak_mib()),
    ):
        table.rows.append([when, f"{mib:.1f}"])


def soak(session: Session) -> None:
    stage = session.stage()
    stage.count("cache_events_total")  # The first scrape's memory is not the events' doing.
    before = stage.resident_mib()
    stage.take_events(session.events)
    after = stage.resident_mib()
    measure, beside = f"memory after {session.events:,} events", f"before: {before:.1f} MiB"
    session.report.compare(measure, f"{after:.1f} MiB", beside, after / before)


@dataclass(frozen=True)
class _Size:
    nodes: int
    median_ms: float
    sync_seconds: float
    resident_mib: float


def _measure_size(session: Session, nodes: int) -> _Size:
    rounds, events = math.ceil(session.rounds / 5), math.ceil(session.events / 50)
    with ExitStack() as stack:
        stage = Stage(stack, session.directory, nodes)
        resident_mib = mib_after_readers(stage)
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
        "Memory, resident": f"{resident_mib:.0f} MiB",
        "Memory, peak": f"{peak_mib:.0f} MiB",
        "First sync": f"{stage.sync_seconds:.1f} s",
        "CPU for it": f"{stage.sync_cpu_seconds:.1f} s",
        "CPU for a pod, all nodes offered": f"{pod_cpu_ms:.2f} ms",
        f"CPU for {EVENTS_A_SECOND:,} events a second":
            f"{1000 * event_cpu_seconds * EVENTS_A_SECOND:.0f}m",
    }
    session.report.table("Sizing", *cells).rows.append(list(cells.values()))
    return _Size(nodes, median_ms, stage.sync_seconds, resident_mib)


def growth(session: Session) -> None:
    session.clear_stage()
    counts = [math.ceil(session.nodes / _STEP), session.nodes]
    counts += [session.nodes * _STEP] if session.tenfold else []
    sizes = [_measure_size(session, nodes) for nodes in counts]
    for small, large in zip(sizes, sizes[1:]):
        for what, unit, was, now in (
            ("median", "ms", small.median_ms, large.median_ms),
            ("first sync", "s", small.sync_seconds, large.sync_seconds),
            ("memory", "MiB", small.resident_mib, large.resident_mib),
        ):
            measure, beside = f"{what} at {large.nodes:,} nodes", f"at {small.nodes:,}: {was:.2f}"
            session.report.compare(measure, f"{now:.2f} {unit}", f"{beside} {unit}", now / was)

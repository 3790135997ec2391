"""How long kube-scheduler waits for one pod's filter and prioritize calls."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import clean_environment, slicewise_binary

from .programs import output_of
from .session import Session
from .stage import Sample, Stage, Window

EVENTS_A_SECOND = 1000
PAGE_ROUTES = ("/api/status", "/api/decisions")

_FULL_NODES = 500
_PAGE_PAUSE_SECONDS = 0.1  # As if dozens of people had the page open.
_SERVERS = {"slicewise": "slicewise", "empty": "Empty Go extender", "echo": "Echo"}


def percentile_ms(samples: list[Sample], percent: float, server: str = "slicewise") -> float:
    times = sorted(sample.took for sample in samples if sample.server == server)
    return times[math.ceil(len(times) * percent / 100) - 1] / 1e6


def _record(session: Session, condition: str, samples: list[Sample]) -> None:
    title = "filter + prioritize: median / p99 / slowest, in ms"
    table = session.report.table(title, "Condition", "Pods", *_SERVERS.values())
    spreads = [
        " / ".join(f"{percentile_ms(samples, percent, server):.2f}" for percent in (50, 99, 100))
        for server in _SERVERS
    ]
    table.rows.append([condition, str(len(samples) // len(_SERVERS)), *spreads])


def _compare_medians(session: Session, what: str, samples: list[Sample]) -> None:
    _record(session, what, samples)
    ours, theirs = percentile_ms(samples, 50), percentile_ms(samples, 50, "empty")
    beside = f"empty Go extender: {theirs:.2f} ms"
    session.report.compare(f"{what}, median, times faster", f"{ours:.2f} ms", beside, theirs / ours)


def names(session: Session) -> None:
    _compare_medians(session, f"{session.nodes:,} names", session.stage().load(session.rounds))


def objects(session: Session) -> None:
    count = min(_FULL_NODES, session.nodes)
    samples = session.stage().load(math.ceil(session.rounds / 20), objects=count)
    _compare_medians(session, f"{count} Node objects", samples)


def events(session: Session) -> None:
    stage = session.stage()
    with stage.api.churning(EVENTS_A_SECOND):
        samples = stage.load(session.rounds)
    condition = f"under {EVENTS_A_SECOND:,} events a second"
    _record(session, condition, samples)
    ours, theirs = percentile_ms(samples, 99), percentile_ms(samples, 50, "empty")
    beside = f"empty Go extender's median: {theirs:.2f} ms"
    session.report.compare(f"p99 {condition}", f"{ours:.2f} ms", beside, ours / theirs)
    session.p99_under_events_ms = ours


def _load_during(stage: Stage, rounds: int, disturb: Callable[[], Window]) -> list[Sample]:
    """Disturb over and over, until about `rounds` pods have been timed while it went on."""
    windows: list[Window] = []
    enough = threading.Event()

    def repeat() -> None:
        while not enough.is_set():
            windows.append(disturb())

    def disturbed() -> list[Sample]:
        return [sample for sample in samples if any(map(sample.overlaps, windows))]

    samples: list[Sample] = []
    with stage.api.churning(EVENTS_A_SECOND), ThreadPoolExecutor() as threads:
        repeating = threads.submit(repeat)
        try:
            while len(disturbed()) < rounds * len(_SERVERS) / 2 and not repeating.done():
                samples += stage.load(rounds)
        finally:
            enough.set()
        repeating.result()
    return disturbed()


def _compare_tails(session: Session, condition: str, disturb: Callable[[], Window]) -> None:
    if session.p99_under_events_ms is None:
        events(session)
    calm = session.p99_under_events_ms
    assert calm is not None
    samples = _load_during(session.stage(), session.rounds, disturb)
    _record(session, f"and {condition}", samples)
    ours = percentile_ms(samples, 99)
    beside = f"without: {calm:.2f} ms"
    session.report.compare(f"that p99 {condition}", f"{ours:.2f} ms", beside, ours / calm)


def relist(session: Session) -> None:
    _compare_tails(session, "during a relist", session.stage().api.force_relist)


def status(session: Session) -> None:
    stage = session.stage()

    def run_status() -> Window:
        began, env = time.time_ns(), clean_environment(stage.directory)
        output_of(slicewise_binary(), "status", "--kubeconfig", stage.api.kubeconfig, env=env)
        return began, time.time_ns()

    _compare_tails(session, "while `status` runs", run_status)


def page(session: Session) -> None:
    stage = session.stage()

    def refresh() -> Window:
        began = time.time_ns()
        stage.read(*PAGE_ROUTES)
        time.sleep(_PAGE_PAUSE_SECONDS)
        return began, time.time_ns()

    _compare_tails(session, "while the page refreshes", refresh)

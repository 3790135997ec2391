"""What reading Prometheus adds to a decision's time, and to memory."""

from __future__ import annotations

import json
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import free_port

from .latency import EVENTS_A_SECOND, percentile_ms
from .programs import rig, serving
from .session import Session
from .stage import Sample, Stage

_MEASURED = "GPU use is measured"
_TURNS = 5  # The conditions take turns, so that a slow spell of the machine hits them alike.
_SETTLE_SECONDS = 0.5
_WEIGHING_SECONDS = 10


@dataclass
class Condition:
    name: str
    interval: str | None  # None is without Prometheus.
    samples: list[Sample] = field(default_factory=list)
    cpu_seconds: float = 0


def _write_config(path: Path, url: str, interval: str) -> None:
    settings = {"apiVersion": "slicewise/v1", "prometheus": {"url": url, "interval": interval}}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(settings))
    draft.replace(path)


def _switch(stage: Stage, config: Path, url: str, interval: str | None) -> None:
    """Pass through having no Prometheus, as the log then tells of the first reading."""
    slicewise = stage.slicewise

    def reload(awaited: str, *settings: str) -> None:
        count = len(slicewise.logs(awaited))
        _write_config(config, *settings)
        slicewise.process.signal(signal.SIGHUP)
        slicewise.wait_for_log(awaited, count + 1)
        time.sleep(_SETTLE_SECONDS)

    reload("config reloaded", "", "1m")
    if interval:
        reload(_MEASURED, url, interval)


def _take_turn(stage: Stage, condition: Condition, rounds: int) -> None:
    before = stage.cpu_seconds()
    condition.samples += stage.load(rounds, alone=True)
    condition.cpu_seconds += stage.cpu_seconds() - before


def _peak_mib(stage: Stage) -> float:
    """Under events, as a reading's snapshot keeps the nodes that change meanwhile."""
    stage.reset_peak()
    with stage.api.churning(EVENTS_A_SECOND):
        time.sleep(_WEIGHING_SECONDS)
    return stage.peak_mib()


def _weigh(session: Session, stage: Stage, switch: Callable[[str | None], None]) -> None:
    """It comes first, since placed pods take memory too, and malloc keeps what a reading frees."""
    switch(None)
    without = _peak_mib(stage)
    switch("100ms")
    peak = _peak_mib(stage)
    figure, beside = f"{peak:.1f} MiB ({peak - without:+.1f})", f"without: {without:.1f} MiB"
    session.report.compare("Peak memory while Prometheus is read", figure, beside, peak / without)


def measuring(session: Session) -> None:
    session.clear_stage()
    without = Condition("without Prometheus", None)
    between = Condition("between two readings", "1m")
    during = Condition("reading as often as it may", "100ms")
    config, port = session.directory / "measuring.yaml", free_port()
    url = f"http://127.0.0.1:{port}"
    _write_config(config, "", "1m")
    with ExitStack() as stack:
        stage = Stage(stack, session.directory, session.nodes, "--config", config)
        command: list[str | Path] = [rig(), "prometheus", f"-port={port}", *stage.api.cluster_flags]
        stack.enter_context(serving(session.directory, command, port))
        switch = partial(_switch, stage, config, url)
        _weigh(session, stage, switch)
        for condition in [without, between, during] * _TURNS:
            switch(condition.interval)
            _take_turn(stage, condition, session.rounds)
        stage.check_health()
    _report(session, without, between, during)


def _report(session: Session, without: Condition, between: Condition, during: Condition) -> None:
    columns = "Condition", "Pods", "Median / p99, in ms", "CPU for a pod, in ms"
    table = session.report.table("Placing by measurements", *columns)
    for each in without, between, during:
        spread = " / ".join(f"{percentile_ms(each.samples, share):.2f}" for share in (50, 99))
        cpu_ms = 1000 * each.cpu_seconds / len(each.samples)
        table.rows.append([each.name, str(len(each.samples)), spread, f"{cpu_ms:.2f}"])

    ours, calm = percentile_ms(during.samples, 99), percentile_ms(without.samples, 99)
    beside = f"without: {calm:.2f} ms"
    session.report.compare("p99 while Prometheus is read", f"{ours:.2f} ms", beside, ours / calm)

"""A cluster whose GPUs are claimed through DRA, beside the same one on the device plugin."""

from __future__ import annotations

import math
from contextlib import ExitStack

from harness import HarnessError

from .footprint import mib_after_readers
from .latency import percentile_ms
from .session import Session
from .stage import Sample, Stage

_TURNS = 5  # The two take turns, so that a busy spell of the machine slows both.
_CARDS = "gpus_used"


def dra(session: Session) -> None:
    session.clear_stage()
    with ExitStack() as stack:
        stages = [
            Stage(stack, session.directory, session.nodes, cluster=cluster)
            for cluster in ("dra", "plugin")
        ]
        ours_mib, plugin_mib = map(mib_after_readers, stages)
        if len({stage.count(_CARDS) for stage in stages}) > 1:
            raise HarnessError("slicewise counts other GPUs in use through DRA than without")
        samples: list[list[Sample]] = [[], []]
        for _ in range(_TURNS):
            for stage, taken in zip(stages, samples):
                taken += stage.load(math.ceil(session.rounds / _TURNS), alone=True)
        for stage in stages:
            stage.check_health()
    ours_ms, plugin_ms = (percentile_ms(taken, 50) for taken in samples)
    for what, unit, ours, plugin in (
        ("median", "ms", ours_ms, plugin_ms),
        ("memory", "MiB", ours_mib, plugin_mib),
    ):
        measure = f"{what} at {session.nodes:,} DRA nodes of 8 cards"
        beside = f"on the device plugin: {plugin:.2f} {unit}"
        session.report.compare(measure, f"{ours:.2f} {unit}", beside, ours / plugin)

"""What the rows of one run share."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from .report import Report
from .stage import Stage


@dataclass
class Session:
    directory: Path
    nodes: int
    rounds: int
    events: int
    trace: Path | None
    tenfold: bool
    report: Report = field(default_factory=Report)
    p99_under_events_ms: float | None = None
    _stack: ExitStack = field(default_factory=ExitStack)
    _stage: Stage | None = None

    def stage(self) -> Stage:
        """Return the stage with `nodes` nodes, which stays up from row to row."""
        if not self._stage:
            self._stage = Stage(self._stack, self.directory, self.nodes)
        return self._stage

    def clear_stage(self) -> None:
        stage, self._stage = self._stage, None
        with self._stack:
            if stage:
                stage.check_health()

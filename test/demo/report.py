"""The table of where each pod landed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TextIO

from harness.nodes import GPU

from .scenario import JOBS, NODES, Job, Placement

STOCK = "stock kube-scheduler"
SLICEWISE = "with slicewise"

BOLD, RED, GREEN, YELLOW = "1", "31", "32", "33"
_COLUMN_WIDTH = 28


@dataclass(frozen=True)
class Style:
    colour: bool
    good: str
    bad: str

    @staticmethod
    def for_stream(stream: TextIO) -> Style:
        colour = stream.isatty() and not os.environ.get("NO_COLOR")
        good, bad = ("✓", "✗") if stream.encoding.lower() == "utf-8" else ("+", "x")
        return Style(colour, good, bad)

    def cell(self, text: str, code: str, width: int = _COLUMN_WIDTH) -> str:
        padding = " " * (width - len(text))
        return (f"\033[{code}m{text}\033[0m" if self.colour else text) + padding


def render(columns: Mapping[str, Sequence[Placement]], style: Style) -> str:
    lines = ["", "A cluster of all three kinds, whose pods say what they need:"]
    lines += [f"  {node}  {description}" for node, description in NODES.items()]
    lines += ["", _row("pod", "needs", [style.cell(title, BOLD) for title in columns])]
    for job, *row in zip(JOBS, *columns.values()):
        cells = [_outcome(job, placement, style) for placement in row]
        lines.append(_row(job.name, job.need, cells))
    totals = [_total(placements, style) for placements in columns.values()]
    lines += ["", _row("", "", totals)]
    for title, placements in columns.items():
        for job, placement in zip(JOBS, placements):
            if not placement.node:
                lines += ["", f"Why {job.name} waits ({title}):", f"  {placement.reason}"]
            if placement.renamed_to:
                lines += ["", f"How {job.name} got to {placement.node} ({title}):"]
                lines += [f"  it asked for {GPU}, and was right-sized to {placement.renamed_to}"]
    return "\n".join(lines)


def _row(name: str, need: str, cells: list[str]) -> str:
    return f"{name:<12}{need:<16}{''.join(cells)}".rstrip()


def _outcome(job: Job, placement: Placement, style: Style) -> str:
    if not placement.node:
        return style.cell(f"- waits for {job.suitable}", YELLOW)
    mark, colour = (style.good, GREEN) if placement.node == job.suitable else (style.bad, RED)
    return style.cell(f"{mark} {placement.node}  {job.gets(placement.node)}", colour)


def _total(placements: Sequence[Placement], style: Style) -> str:
    misplaced = sum(
        placement.node not in (None, job.suitable) for job, placement in zip(JOBS, placements)
    )
    return style.cell(f"{misplaced} of {len(JOBS)} misplaced", RED if misplaced else GREEN)

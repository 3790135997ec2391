"""The demo's first part: a small working day under three schedulers, unmarked and then marked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent

import yaml

from harness import Cluster, ControlPlane, Scheduler, Slicewise, controllers
from harness.fleet import MODEL_SERVER, NOTEBOOK, POD_RULE, SWEEP, TRAINING, Fleet
from harness.fleet import is_part, preferring_parts
from harness.kubelet import Kubelet

from .report import BOLD, GREEN, RED, SLICEWISE, STOCK, Style

TUNED = "with MostAllocated"
SCHEDULERS = (STOCK, TUNED, SLICEWISE)

_FLEET = Fleet({"h100": 4, "t4": 2}, zones=2)
_WORKLOADS = (
    (NOTEBOOK, 4, "4 x 1 GPU, small"),
    (MODEL_SERVER, 3, "3 x 1 GPU"),
    (SWEEP, 7, "job, 7 x 1 H100"),
    (TRAINING, 2, "job, 2 x 8 H100"),
)
_COLUMN_WIDTH = 23

Homes = Sequence["str | None"]  # The nodes of one workload's pods.
Columns = Mapping[str, Sequence[Homes]]


def place(directory: Path, plane: ControlPlane, title: str, is_marked: bool) -> list[Homes]:
    cluster = Cluster(plane.api)
    cluster.reset()
    cluster.create(*_FLEET.nodes())
    workloads = [kind.workload(kind.name, pods) for kind, pods, _ in _WORKLOADS]
    with ExitStack() as stack:
        url = None
        if title == SLICEWISE:
            config = directory / "ordinary.yaml"
            config.write_text("apiVersion: slicewise/v1\n" + (_rule() if is_marked else ""))
            source = "--kubeconfig", plane.reader_kubeconfig
            url = stack.enter_context(Slicewise(directory, *source, "--config", config)).url
        elif is_marked:
            workloads = list(map(preferring_parts, workloads))
        scheduler = Scheduler(directory, plane, url)
        if title == TUNED:
            scheduler.tune()
        stack.enter_context(scheduler)
        stack.enter_context(controllers.ControllerManager(directory, plane))
        stack.enter_context(Kubelet(plane.api))
        homes: list[Homes] = [controllers.run(cluster, workload) for workload in workloads]
    cluster.delete_workloads()
    return homes


def _rule() -> str:
    return str(yaml.safe_dump({"podRules": [POD_RULE]}, default_flow_style=None, sort_keys=False))


def render(unmarked: Columns, marked: Columns, style: Style) -> str:
    lines = [
        "",
        "An ordinary cluster, with tainted GPU nodes in two zones and no annotations:",
        "  h100-00 to 03  eight whole cards each",
        "  t4-00 and 01   two cards each, time-sliced 4 ways",
        "Only the notebooks can work on part of a card. Any other pod there is harmed.",
        "",
        *_table(unmarked, style),
        "",
        "The same day, with one pod rule. The rivals get a preferred node affinity in its place.",
        indent(_rule(), "  "),
        *_table(marked, style),
    ]
    return "\n".join(lines) + "\n"


def harmed(column: Sequence[Homes]) -> int:
    large = (homes for (kind, *_), homes in zip(_WORKLOADS, column) if not kind.is_small)
    return sum(is_part(home) for homes in large for home in homes if home)


def _table(columns: Columns, style: Style) -> list[str]:
    lines = [_row("", "", [style.cell(title, BOLD, _COLUMN_WIDTH) for title in columns])]
    for (kind, _, need), *row in zip(_WORKLOADS, *columns.values()):
        cells = [_outcome(homes, kind.is_small, style) for homes in row]
        lines.append(_row(kind.name, need, cells))
    counts = map(harmed, columns.values())
    cells = [style.cell(str(count), RED if count else GREEN, _COLUMN_WIDTH) for count in counts]
    return [*lines, _row("pods harmed", "", cells)]


def _row(name: str, need: str, cells: list[str]) -> str:
    return f"{name:<14}{need:<18}{''.join(cells)}".rstrip()


def _outcome(homes: Homes, is_small: bool, style: Style) -> str:
    nodes = [home for home in homes if home]
    if len(nodes) < len(homes):
        text = f"{style.bad} {len(homes) - len(nodes)} of {len(homes)} waiting"
        return style.cell(text, RED, _COLUMN_WIDTH)
    on_parts = sum(map(is_part, nodes))
    if on_parts and not is_small:
        return style.cell(f"{style.bad} {on_parts} on a shared T4", RED, _COLUMN_WIDTH)
    if on_parts == len(nodes):
        return style.cell(f"{style.good} on shared T4s", GREEN, _COLUMN_WIDTH)
    count = len(set(nodes))
    text = f"{style.good} on {count} node{'s' * (count > 1)}"
    return style.cell(text, GREEN, _COLUMN_WIDTH)

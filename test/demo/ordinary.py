"""The demo's first part: the same workloads on an ordinary cluster, under three schedulers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from harness import Cluster, ControlPlane, Scheduler, Slicewise, controllers
from harness.fleet import CHAT, NOTEBOOK, SWEEP, TRAINING, Fleet
from harness.kubelet import Kubelet

from .report import BOLD, GREEN, RED, SLICEWISE, STOCK, Style

TUNED = "with MostAllocated"
SCHEDULERS = (STOCK, TUNED, SLICEWISE)

_FLEET = Fleet({"h100": 4, "t4": 1}, zones=3)
_WORKLOADS = (
    (CHAT, 3, "service, 3 x 1 H100"),
    (NOTEBOOK, 2, "2 x any GPU"),
    (SWEEP, 5, "job, 5 x 1 H100"),
    (TRAINING, 2, "job, 2 x 8 H100"),
)
_COLUMN_WIDTH = 23

Homes = Sequence["str | None"]  # The nodes of one workload's pods.


def place(directory: Path, plane: ControlPlane, title: str) -> list[Homes]:
    cluster = Cluster(plane.api)
    cluster.reset()
    cluster.create(*_FLEET.nodes())
    with ExitStack() as stack:
        url = None
        if title == SLICEWISE:
            slicewise = Slicewise(directory, "--kubeconfig", plane.reader_kubeconfig)
            url = stack.enter_context(slicewise).url
        scheduler = Scheduler(directory, plane, url)
        if title == TUNED:
            scheduler.tune()
        stack.enter_context(scheduler)
        stack.enter_context(controllers.ControllerManager(directory, plane))
        stack.enter_context(Kubelet(plane.api))
        workloads = [kind.workload(kind.name, pods) for kind, pods, _ in _WORKLOADS]
        homes: list[Homes] = [controllers.run(cluster, workload) for workload in workloads]
    cluster.delete_workloads()
    return homes


def render(columns: Mapping[str, Sequence[Homes]], style: Style) -> str:
    lines = [
        "",
        "An ordinary cluster, with tainted GPU nodes in three zones and no annotations:",
        "  h100-00 to 03  eight whole cards each",
        "  t4-00          two cards, time-sliced 4 ways",
        "",
        _row("", "", [style.cell(title, BOLD, _COLUMN_WIDTH) for title in columns]),
    ]
    for (kind, _, need), *row in zip(_WORKLOADS, *columns.values()):
        lines.append(_row(kind.name, need, [_outcome(homes, style) for homes in row]))
    return "\n".join(lines) + "\n"


def _row(name: str, need: str, cells: list[str]) -> str:
    return f"{name:<10}{need:<21}{''.join(cells)}".rstrip()


def _outcome(homes: Homes, style: Style) -> str:
    if None in homes:
        text = f"{style.bad} {homes.count(None)} of {len(homes)} waiting"
        return style.cell(text, RED, _COLUMN_WIDTH)
    numbers: dict[str, list[str]] = {}
    for node in sorted({home for home in homes if home}):
        pool, number = node.split("-")
        numbers.setdefault(pool, []).append(number)
    text = " ".join(f"{pool}-{','.join(each)}" for pool, each in numbers.items())
    return style.cell(f"{style.good} {text}", GREEN, _COLUMN_WIDTH)

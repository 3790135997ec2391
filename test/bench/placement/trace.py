"""The machines and pods that scenarios draw from: Alibaba's openb trace, or a generated one."""

from __future__ import annotations

import csv
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness import HarnessError

T = TypeVar("T")


@dataclass(frozen=True)
class Machine:
    name: str
    cpu_milli: int
    memory_mib: int
    gpus: int
    model: str


@dataclass(frozen=True)
class Request:
    cpu_milli: int
    memory_mib: int
    gpus: int
    gpu_milli: int = 1000  # How much it uses of each card that it asks for.

    @property
    def uses_part(self) -> bool:
        return self.gpus > 0 and self.gpu_milli < 1000

    def fits(self, machine: Machine) -> bool:
        return (
            self.gpus <= machine.gpus
            and self.cpu_milli <= machine.cpu_milli
            and self.memory_mib <= machine.memory_mib
        )


@dataclass(frozen=True)
class Submission:
    time: int  # In seconds, like the next.
    duration: int
    gpus: int


@dataclass(frozen=True)
class Trace:
    name: str
    machines: list[Machine]
    default: list[Request]
    multigpu50: list[Request]  # Pods with several GPUs are far more common here.


def read_openb(folder: Path, stride: int = 4) -> Trace:
    """Read the trace. The cluster is one in every `stride` of its GPU nodes."""
    machines = _read(folder / "openb_node_list_all_node.csv", _machine)
    return Trace(
        "the openb trace",
        [machine for machine in machines if machine.gpus][::stride],
        _read(folder / "openb_pod_list_default.csv", _request),
        _read(folder / "openb_pod_list_multigpu50.csv", _request),
    )


def read_itp(path: Path) -> list[Submission]:
    """Read one cluster of Microsoft's training trace, in order of submission."""
    return sorted(_read(path, _submission), key=lambda submission: submission.time)


def generate() -> Trace:
    """Make up a cluster of 120 nodes, and pods of 1 to 8 GPUs with uneven CPU and memory."""
    rack = [
        *[(96, 384, 8, "G2")] * 9,
        *[(64, 256, 2, "T4")] * 6,
        *[(48, 256, 4, "V100")] * 2,
        *[(16, 128, 2, "P100")] * 2,
        (128, 768, 8, "G3"),
    ]
    machines = [
        Machine(f"node-{index:03}", 1000 * cpus, 1024 * gib, gpus, model)
        for index, (cpus, gib, gpus, model) in enumerate(rack * 6)
    ]
    sizes = [(4, 16), (8, 32), (8, 48), (11, 44), (16, 56)]  # CPUs and GiB
    single = [
        Request(1000 * cpus, 1024 * gib, gpus, gpu_milli)
        for cpus, gib in sizes
        for gpus, gpu_milli in [(0, 0), (1, 110), (1, 230), (1, 470), *[(1, 1000)] * 4]
    ]
    several = [
        Request(1000 * cpus * gpus, 1024 * gib * gpus, gpus)
        for cpus, gib in [(8, 32), (11, 44)]
        for gpus in (2, 4, 8, 8)
    ]
    return Trace("a generated workload", machines, single * 16 + several, single * 2 + several)


def _machine(row: Mapping[str, str]) -> Machine:
    amounts = (int(row[column]) for column in ("cpu_milli", "memory_mib", "gpu"))
    cpu_milli, memory_mib, gpus = amounts
    return Machine(row["sn"], cpu_milli, memory_mib, gpus, row["model"])


def _request(row: Mapping[str, str]) -> Request:
    columns = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
    return Request(*(int(row[column]) for column in columns))


def _submission(row: Mapping[str, str]) -> Submission:
    return Submission(*(int(row[column]) for column in ("submission_time", "duration", "num_gpu")))


def _read(path: Path, convert: Callable[[Mapping[str, str]], T]) -> list[T]:
    with path.open(newline="") as file:
        reader = csv.DictReader(file, restval="")
        try:
            rows = [convert(row) for row in reader]
        except KeyError as error:
            raise HarnessError(f"{path}: there is no column {error}") from error
        except ValueError as error:
            raise HarnessError(f"{path}:{reader.line_num}: {error}") from error
    if not rows:
        raise HarnessError(f"{path}: there are no rows")
    return rows

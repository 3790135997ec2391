"""How the CPU time of the commands that place many pods grows with the cluster."""

from __future__ import annotations

import json
import math
import resource
from collections.abc import Callable
from pathlib import Path

from harness import Json, clean_environment, pod, slicewise_binary, whole_node
from harness.fleet import CHAT, EMBEDDING, NOTEBOOK, SWEEP, TRAINING, TUNING, Fleet
from harness.reports import write_dump

from .programs import output_of
from .session import Session

_STEP = 10
_SMALL_SHARE = 0.04  # Of --nodes: 200 of 5,000.
_WAITING_SHARE = 0.06  # Pods that wait for a whole node: 300 at 5,000 nodes.
_POOL_SHARES = {"h100": 0.5, "l4": 0.25, "t4": 0.1, "a100": 0.05, "cpu": 0.1}
_SMALL_RUNS = 3  # The fastest counts: a run this short is easily disturbed.

Command = Callable[[Path, int], list[str | Path]]


def _nodes(count: int) -> list[Json]:
    sizes = {pool: math.ceil(share * count) for pool, share in _POOL_SHARES.items()}
    return list(Fleet(sizes, zones=3).nodes())


def _simulate(directory: Path, _size: int) -> list[str | Path]:
    """Every policy fills the cluster once."""
    mix = {CHAT: 4, EMBEDDING: 3, NOTEBOOK: 8, SWEEP: 4, TUNING: 2, TRAINING: 1}
    workloads = [kind.workload(kind.name, pods) for kind, pods in mix.items()]
    path = write_dump(directory / "workloads.json", workloads)
    return ["simulate", "--workload", path, "--load", "100", "--seeds", "1"]


def _explain(directory: Path, nodes: int) -> list[str | Path]:
    deployment = EMBEDDING.workload("embedding", math.ceil(nodes / 2))
    return ["explain", "-f", write_dump(directory / "deployment.json", [deployment])]


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_seconds(directory: Path, command: Command, nodes: int) -> float:
    dump = write_dump(directory / "nodes.json", _nodes(nodes))
    return _timed(directory, *command(directory, nodes), "--snapshot", dump)


def _timed(directory: Path, *arguments: str | Path) -> float:
    before = _children_seconds()
    output_of(slicewise_binary(), *arguments, env=clean_environment(directory))
    return _children_seconds() - before


def scaling(session: Session) -> None:
    session.clear_stage()
    small = math.ceil(_SMALL_SHARE * session.nodes)
    commands = {"`simulate`": _simulate, "`explain -f`, a replica for two nodes,": _explain}
    for name, command in commands.items():
        was = min(_cpu_seconds(session.directory, command, small) for _ in range(_SMALL_RUNS))
        now = _cpu_seconds(session.directory, command, _STEP * small)
        measure = f"CPU time of {name} at {_STEP * small:,} nodes"
        session.report.compare(measure, f"{now:.2f} s", f"at {small:,}: {was:.3f} s", now / was)


def sample(session: Session) -> None:
    """Does `simulate` say of its sample what it would say of the whole cluster?"""
    session.clear_stage()
    nodes = _STEP * math.ceil(_SMALL_SHARE * session.nodes)
    folder, policies = session.directory, ("stock", "tuned", "slicewise")
    command = [*_simulate(folder, nodes)[:-2], "--seeds", "3", "-o", "json"]
    command += ["--snapshot", write_dump(folder / "nodes.json", _nodes(nodes))]
    title = f"GPU demand not served in `simulate`, on {nodes:,} nodes"
    table = session.report.table(title, "Nodes studied", *policies, "Verdict")
    for flags in (), ("--all-nodes",):
        output = output_of(slicewise_binary(), *command, *flags, env=clean_environment(folder))
        report = json.loads(output)
        figures = [f"{each['refused']['mean']:.2f}%" for each in report["policies"]]
        studied = report.get("sample", {"nodes": nodes})["nodes"]
        table.rows.append([f"{studied:,}", *figures, report["verdict"].partition(":")[0]])


def _fragmented(nodes: int, gpus: int, movable: str | None) -> list[Json]:
    """Nodes of eight GPUs, each with three pods of one GPU or with one larger pod."""
    objects = [pod(f"large-{i}", 8) for i in range(math.ceil(_WAITING_SHARE * nodes))]
    for i in range(nodes):
        objects.append(whole_node(f"n{i}", 8))
        for name in (f"p{i}-{k}" for k in range(3 if gpus == 1 else 1)):
            objects.append(pod(name, gpus, node=f"n{i}", workload=name))
            if movable:
                objects[-1]["metadata"]["annotations"] = {"slicewise/movable": movable}
    return objects


def rebalance(session: Session) -> None:
    session.clear_stage()
    folder = session.directory
    cases = {"safe": (1, "true"), "costly": (1, None), "impossible": (5, "true")}
    for name, case in cases.items():
        dump = write_dump(folder / "fragmented.json", _fragmented(session.nodes, *case))
        status, plan = (
            min(_timed(folder, command, "--snapshot", dump) for _ in range(_SMALL_RUNS))
            for command in ("status", "rebalance")
        )
        measure = f"CPU time of a `rebalance` plan where every move is {name}"
        session.report.compare(measure, f"{plan:.2f} s", f"`status`: {status:.2f} s", plan / status)

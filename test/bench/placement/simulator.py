"""Runs workloads through `slicewise simulate`."""

from __future__ import annotations

import hashlib
import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT, HarnessError, Json, slicewise_binary

from .results import (
    HARMED,
    LARGE_WAIT,
    LARGE_WAITING,
    MOVES,
    OTHERS_WAITING,
    PODS_SERVED,
    REFUSED,
    SHARERS,
    SMALL_PODS_REFUSED,
    WAIT,
    WHOLE_REFUSED,
    WORK_LOST,
    Figures,
)
from .scenarios import Scenario
from .trace import Trace
from .working_day import Day, gpus_of
from .workload import Job

POLICIES = ("stock", "tuned", "best-fit", "fgd", "pooled", "slicewise")

_PATIENCE = 900  # seconds
_GENERATORS = (
    "bench/placement/claims.py",
    "bench/placement/scenarios.py",
    "bench/placement/simulator.py",
    "bench/placement/sizing.py",
    "bench/placement/workload.py",
    "harness/dra.py",
    "harness/nodes.py",
    "harness/pods.py",
)


class Simulator:
    """Keeps its input files under `cache`, for as long as the trace and their code are the same."""

    def __init__(self, trace: Trace, cache: Path, config: Path | None) -> None:
        sources = [(ROOT / "test" / name).read_text() for name in _GENERATORS]
        self._cache = cache / hashlib.sha256(repr((trace, sources)).encode()).hexdigest()[:12]
        self._trace = trace
        self._config = config

    def run(
        self,
        scenario: Scenario,
        seed: int,
        policies: Sequence[str],
        sample_percent: int = 100,
        right_sizes: bool = False,
    ) -> dict[str, Figures]:
        flags = ["--seeds", "1", "--seed", str(seed), "--sample", str(sample_percent)]
        flags += ["--right-size"] if right_sizes else []
        report = self.report(scenario, seed, policies, *flags)
        return {policy["name"]: _figures(policy) for policy in report["policies"]}

    def report(self, scenario: Scenario, seed: int, policies: Sequence[str], *flags: str) -> Json:
        """Return the whole output. `seed` draws the workload; the seeds in `flags` break ties."""
        flags += ("--warm-up", f"{scenario.warm_up:g}") if scenario.warm_up else ()
        flags += ("--pin-modes",) if scenario.has_modes else ()
        return self._simulate(*self._inputs(scenario, seed), policies, *flags)

    def run_day(self, day: Day, seed: int, policies: Sequence[str]) -> dict[str, Figures]:
        """A workload file cannot express a day's changes, so the day must have none."""
        nodes, pods = self._files(f"{day.name}-{seed}")
        config = day.config(self._config, nodes.parent)
        _write_list(nodes, day.cluster(seed))
        figures = {}
        for policy in policies:
            workloads = day.workloads(seed, policy)
            _write_list(pods, workloads)
            flags = "--seeds", "1", "--seed", str(seed)
            (row,) = self._simulate(nodes, pods, [policy], *flags, config=config)["policies"]
            figures[policy] = _day_figures(row, workloads, day.is_marked)
        return figures

    def run_queue(
        self, workload: tuple[list[Json], list[Json]], seeds: range, policy: str, *flags: str
    ) -> dict[int, Figures]:
        """Replay nodes and pods with a queue. The seeds only break ties."""
        with TemporaryDirectory() as folder:
            nodes, pods = Path(folder, "nodes.json"), Path(folder, "pods.json")
            _write_list(nodes, workload[0])
            _write_list(pods, workload[1])
            flags += ("--queue", "--seeds", "1", "--seed")
            return {
                seed: _wait_figures(self._simulate(nodes, pods, [policy], *flags, str(seed)))
                for seed in seeds
            }

    def _simulate(
        self,
        nodes: Path,
        pods: Path,
        policies: Sequence[str],
        *flags: str,
        config: Path | None = None,
    ) -> Json:
        config = config or self._config
        command: list[str | Path] = [slicewise_binary(), "simulate", "-o", "json", *flags]
        command += ["--all-nodes"]
        command += ["--snapshot", nodes, "--workload", pods, "--policy", ",".join(policies)]
        command += ["--config", config] if config else []
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
        if done.returncode != 0:
            raise HarnessError(f"{pods.parent.name}: {done.stderr.strip()}")
        report: Json = json.loads(done.stdout)
        return report

    def _files(self, name: str) -> tuple[Path, Path]:
        folder = self._cache / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder / "nodes.json", folder / "pods.json"

    def _inputs(self, scenario: Scenario, seed: int) -> tuple[Path, Path]:
        nodes, pods = self._files(f"{scenario.name}-{seed}")
        if not pods.exists():
            workload = scenario.workload(self._trace, seed)
            _write_list(nodes, workload.cluster())
            timed = (_timed(job, index) for index, job in enumerate(workload.jobs))
            _write_list(pods, list(map(workload.asking, timed)))
        return nodes, pods


def _timed(job: Job, index: int) -> Json:
    manifest = job.manifest(index)
    if job.arrival is not None:
        annotations = manifest["metadata"].setdefault("annotations", {})
        annotations["slicewise/arrival-time"] = f"{job.arrival:.6f}"
        annotations["slicewise/end-time"] = f"{job.end:.6f}"
    return manifest


def _write_list(path: Path, items: list[Json]) -> None:
    """Write the whole file or none of it, so that an interrupted run leaves a sound cache."""
    document = {"apiVersion": "v1", "kind": "List", "items": items}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(document, separators=(",", ":")))
    draft.replace(path)


def _figures(policy: Json) -> Figures:
    names = (REFUSED, WHOLE_REFUSED, SMALL_PODS_REFUSED, SHARERS, PODS_SERVED)
    return {name: policy[name]["mean"] for name in names}


def _wait_figures(report: Json) -> Figures:
    (policy,) = report["policies"]
    return {
        LARGE_WAIT: policy["largeWaitSeconds"]["mean"] / 60,
        WAIT: policy["waitSeconds"]["mean"] / 60,
        MOVES: 100 * policy["moves"]["mean"] / report["workload"]["pods"],
        WORK_LOST: policy["workLost"]["mean"],
    }


def _day_figures(policy: Json, workloads: list[Json], is_marked: bool) -> Figures:
    """The output has only totals. They suffice, since a day's pods ask for 0, 1, 2 or 8 GPUs.

    Only in a marked day does the simulator know which pods a part of a card would harm.
    """
    pods: Counter[int] = Counter()
    for workload in workloads:
        spec = workload["spec"]
        pods[gpus_of(workload)] += spec.get("replicas", spec.get("parallelism"))
    refused_gpus = policy[REFUSED]["mean"] / 100 * sum(gpus * count for gpus, count in pods.items())
    with_gpus = sum(pods.values()) - pods[0] - policy[PODS_SERVED]["mean"]
    with_several = policy["largePodsRefused"]["mean"]
    with_eight = round((refused_gpus - with_gpus - with_several) / 6)
    others = with_gpus - with_eight + policy["cpuPodsRefused"]["mean"]
    others -= policy["onUnusableDevice"]["mean"]
    harmed = {HARMED: policy["unmarkedOnParts"]["mean"]} if is_marked else {}
    return {LARGE_WAITING: with_eight, OTHERS_WAITING: others, **harmed}

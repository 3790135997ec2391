"""Runs workloads through `slicewise simulate`."""

from __future__ import annotations

import hashlib
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import ROOT, HarnessError, Json, slicewise_binary

from .results import PODS_SERVED, REFUSED, SHARERS, SMALL_PODS_REFUSED, WHOLE_REFUSED, Figures
from .scenarios import Scenario
from .trace import Trace
from .workload import Job

POLICIES = ("stock", "tuned", "best-fit", "fgd", "pooled", "slicewise")

_PATIENCE = 900  # seconds
_GENERATORS = (
    "bench/placement/scenarios.py",
    "bench/placement/simulator.py",
    "bench/placement/sizing.py",
    "bench/placement/workload.py",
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
        nodes, pods = self._inputs(scenario, seed)
        command: list[str | Path] = [slicewise_binary(), "simulate", "-o", "json"]
        command += ["--snapshot", nodes, "--workload", pods, "--policy", ",".join(policies)]
        command += ["--seeds", "1", "--seed", str(seed), "--sample", str(sample_percent)]
        command += ["--warm-up", f"{scenario.warm_up:g}"] if scenario.warm_up else []
        command += ["--pin-modes"] if scenario.has_modes else []
        command += ["--right-size"] if right_sizes else []
        command += ["--config", self._config] if self._config else []
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
        if done.returncode != 0:
            raise HarnessError(f"{scenario.name}, seed {seed}: {done.stderr.strip()}")
        return {policy["name"]: _figures(policy) for policy in json.loads(done.stdout)["policies"]}

    def _inputs(self, scenario: Scenario, seed: int) -> tuple[Path, Path]:
        folder = self._cache / f"{scenario.name}-{seed}"
        nodes, pods = folder / "nodes.json", folder / "pods.json"
        if not pods.exists():
            workload = scenario.workload(self._trace, seed)
            folder.mkdir(parents=True, exist_ok=True)
            _write_list(nodes, workload.nodes)
            _write_list(pods, [_timed(job, index) for index, job in enumerate(workload.jobs)])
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

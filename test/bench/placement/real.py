"""Runs workloads through a real kube-scheduler."""

from __future__ import annotations

import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from harness import Cluster, ControlPlane, Json, Scheduler, Slicewise
from harness.controllers import ControllerManager
from harness.kubelet import Kubelet
from harness.nodes import GPU

from . import claims, shifting
from .replay import Placements, replay
from .results import (
    FOLLOWED,
    REFUSED,
    SCORED,
    SECONDS,
    SHARERS,
    SMALL_PODS_REFUSED,
    WHOLE_REFUSED,
    Figures,
)
from .working_day import Day
from .workload import ANY_MODE, ONLY_WHOLE, Job, Workload

POLICIES = ("stock", "tuned", "slicewise")

_QPS = 5000  # Enough that kube-scheduler never waits for its own rate limit.
_APISERVER_FLAGS = ["--enable-priority-and-fairness=false"]
_SHARING_LABEL = "nvidia.com/gpu.sharing-strategy"
_MIG_LABEL = "nvidia.com/gpu.slices.gi"


@dataclass(frozen=True)
class RealScheduler:
    config: Path | None  # slicewise's
    burst: int
    plane: ControlPlane | None = None  # To empty and reuse, in place of a new one for each run.

    def run(self, workload: Workload, policy: str, warm_up: float) -> Figures:
        jobs = workload.jobs
        pods = [workload.asking(_manifest(job, index, policy)) for index, job in enumerate(jobs)]
        resources = {job.resource for job in jobs}
        with self._scheduling(workload.cluster(), policy, resources) as (plane, slicewise):
            with ExitStack() as stack:
                if workload.through_dra:  # It makes each pod's claim.
                    stack.enter_context(ControllerManager(plane.directory, plane))
                started = time.monotonic()
                placements = replay(plane.api, jobs, pods, self.burst)
                seconds = time.monotonic() - started
            choices = _choices(slicewise)
        return {**measure(workload, placements, warm_up), **choices, SECONDS: seconds}

    def run_day(self, day: Day, seed: int, policy: str) -> Figures:
        gates = claims.FEATURE_GATES if day.through_dra else ()
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            runner = replace(self, config=day.config(self.config, directory))
            scheduling = runner._scheduling(day.cluster(seed), policy, {GPU}, gates)
            plane, slicewise = stack.enter_context(scheduling)
            stack.enter_context(ControllerManager(plane.directory, plane))
            stack.enter_context(Kubelet(plane.api))
            figures = {**day.play(Cluster(plane.api), seed, policy), **_choices(slicewise)}
        return figures

    def run_shift(self, shift: shifting.Shift, seed: int) -> list[shifting.Outcome]:
        fixed, changing = map(shifting.Site, (shift.fixed_pools(), shifting.changing_pool()))
        planes, operators = {}, {}
        with ExitStack() as stack:
            for site in fixed, changing:
                scheduling = self._scheduling(site.objects(), "slicewise", set())
                plane = planes[site] = stack.enter_context(scheduling)[0]
                stack.enter_context(Kubelet(plane.api, site.admit))
                operators[site] = stack.enter_context(site.operator(plane))
            rebalancer = shifting.start_rebalancer(plane, plane.directory / "rebalance.log")
            stack.callback(rebalancer.kill)
            shifting.play(shift, seed, planes, rebalancer)
            outcomes = [each for site in planes for each in site.outcomes(operators[site])]
        return outcomes

    @contextmanager
    def _scheduling(
        self, objects: list[Json], policy: str, gpu_resources: set[str], gates: Sequence[str] = ()
    ) -> Iterator[tuple[ControlPlane, Slicewise | None]]:
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            plane = self.plane or stack.enter_context(
                ControlPlane(directory, _APISERVER_FLAGS, feature_gates=gates)
            )
            Cluster(plane.api).reset()
            Cluster(plane.api).create(*objects)

            slicewise = None
            if policy == "slicewise":
                config: list[str | Path] = ["--config", self.config] if self.config else []
                kubeconfig = plane.installed_kubeconfig()
                slicewise = Slicewise(directory, "--kubeconfig", kubeconfig, *config)
                stack.enter_context(slicewise)
            scheduler = Scheduler(directory, plane, slicewise.url if slicewise else None, qps=_QPS)
            if policy == "tuned":
                scheduler.tune(gpu_resources)
            stack.enter_context(scheduler)
            yield plane, slicewise


def measure(workload: Workload, placements: Placements, warm_up: float) -> Figures:
    """Work out the simulator's figures, with none of its code."""
    counted = [
        (job, placements[index])
        for index, job in enumerate(workload.jobs)
        if (job.arrival or 0) >= warm_up
    ]

    def percent_refused(weight: Callable[[Job], float]) -> float:
        asked = sum(weight(job) for job, _ in counted)
        return 100 * sum(weight(job) for job, node in counted if not node) / asked if asked else 0

    return {
        REFUSED: percent_refused(_cards),
        WHOLE_REFUSED: percent_refused(lambda job: _cards(job) * (job.accept == ONLY_WHOLE)),
        SMALL_PODS_REFUSED: sum(job.accept == ANY_MODE for job, node in counted if not node),
        SHARERS: _sharers(workload.nodes, Counter(node for job, node in counted if job.units)),
    }


def _cards(job: Job) -> float:
    """A MIG instance asked for by name counts as its share of a card's seven slices."""
    profile = re.match(r"nvidia\.com/mig-(\d)g", job.resource)
    return job.units * int(profile[1]) / 7 if profile else job.units


def _sharers(nodes: Iterable[Json], gpu_pods: Counter[str | None]) -> float:
    """Return the pods on a card, averaged over the pods on time-sliced nodes."""
    each_pod: list[float] = []
    for node in nodes:
        labels = node["metadata"]["labels"]
        if labels[_SHARING_LABEL] == "time-slicing":
            pods = gpu_pods[node["metadata"]["name"]]
            each_pod += [max(1, pods / int(labels["nvidia.com/gpu.count"]))] * pods
    return fmean(each_pod) if each_pod else 0


def _choices(slicewise: Slicewise | None) -> Figures:
    if not slicewise:
        return {}
    followed, scored = slicewise.reservations_followed()
    return {SCORED: scored, FOLLOWED: followed}


def _manifest(job: Job, index: int, policy: str) -> Json:
    """Baselines get, as node affinity, what a careful user would write in place of `accept`."""
    if policy == "slicewise":
        return job.manifest(index)
    manifest = replace(job, accept=None).manifest(index)
    if job.accept == ONLY_WHOLE:
        whole = _term(_sharing_is("none"), {"key": _MIG_LABEL, "operator": "DoesNotExist"})
        selector = {"nodeSelectorTerms": [whole]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": selector}
        manifest["spec"]["affinity"] = {"nodeAffinity": required}
    elif job.accept == ANY_MODE and policy == "tuned":
        shared = [_sharing_is("time-slicing"), {"key": _MIG_LABEL, "operator": "Exists"}]
        terms = [{"weight": 100, "preference": _term(expression)} for expression in shared]
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": terms}
        manifest["spec"]["affinity"] = {"nodeAffinity": preferred}
    return manifest


def _sharing_is(strategy: str) -> Json:
    return {"key": _SHARING_LABEL, "operator": "In", "values": [strategy]}


def _term(*expressions: Json) -> Json:
    return {"matchExpressions": list(expressions)}

"""The pods a second that a real kube-scheduler binds, on a real control plane."""

from __future__ import annotations

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

import yaml

from harness import (
    Cluster,
    ControlPlane,
    HarnessError,
    Json,
    Scheduler,
    Slicewise,
    node_of,
    priority_class,
    run_slicewise,
)
from harness.monitoring import scrape

from .programs import empty_extender, generated
from .session import Session
from .stage import cpu_seconds_of, say

_QPS = 5000  # Enough that kube-scheduler never waits for its own rate limit.
_PODS = "/api/v1/namespaces/default/pods"
_WARM_UP = 0.1  # The share of the bindings that is not timed.
_WATCH_SECONDS = 600
_CREATORS = 4
_CPU_NODES = 1000
_CPU_RUNS = 3
_WRITES_A_SECOND = 40  # slicewise's annotations on the new pods count too.


def _waiting_pods(count: int) -> list[Json]:
    """Their low priority lets the harness's first pod pass them."""
    pods = generated("pods", count)
    for pod in pods:
        pod["metadata"]["namespace"] = "default"
        pod["spec"].update(priorityClassName="low", priority=-1, terminationGracePeriodSeconds=0)
    return pods


def _limits(pod: Json) -> str:
    containers = pod["spec"]["containers"]
    return " ".join(key for each in containers for key in each["resources"]["limits"])


class _Race:
    """One control plane, on which each scheduler in turn gets the same pods and empty nodes."""

    def __init__(self, stack: ExitStack, session: Session, nodes: int) -> None:
        self._session = session
        self.plane = ControlPlane(session.directory, ["--enable-priority-and-fairness=false"])
        stack.enter_context(self.plane)
        self._create([priority_class("low", -1), *generated("nodes", nodes)])

    def pods_a_second(self, name: str, url: str | None, percent: int | None, pods: int) -> float:
        scheduler = Scheduler(self._session.directory, self.plane, url, qps=_QPS)
        if percent:
            scheduler.config["percentageOfNodesToScore"] = percent
        self._create(_waiting_pods(pods))
        version = self.plane.api.get(f"{_PODS}?limit=1")["metadata"]["resourceVersion"]
        threads = ThreadPoolExecutor()
        try:
            bindings = threads.submit(self._time_bindings, version, pods)
            with scheduler:
                times = bindings.result()[int(_WARM_UP * pods):]
        finally:
            threads.shutdown(wait=False)  # After a failure, the watch ends with the API server.
        self.plane.api.delete(_PODS)

        rate = (len(times) - 1) / (times[-1] - times[0])
        say(f"{name}: {rate:.1f} pods a second")
        columns = ("Extender", "percentageOfNodesToScore", "Pods", "Pods a second")
        row = [name, str(percent or "unset"), str(pods), f"{rate:.1f}"]
        self._session.report.table("A real kube-scheduler", *columns).rows.append(row)
        return rate

    def cpu_ms_a_pod(self, slicewise: Slicewise | None, pods: int) -> float:
        """Of kube-scheduler and slicewise together, or else of the tuned kube-scheduler alone."""
        url = slicewise.url if slicewise else None
        scheduler = Scheduler(self._session.directory, self.plane, url, qps=_QPS)
        if not slicewise:
            scheduler.tune()
        manifests = [each for each in _waiting_pods(4 * pods) if "nvidia.com/" in _limits(each)]
        with scheduler, ThreadPoolExecutor() as threads:
            assert scheduler.process
            pids = [scheduler.process.pid, *([slicewise.process.pid] if slicewise else [])]
            version = self.plane.api.get(f"{_PODS}?limit=1")["metadata"]["resourceVersion"]
            before = sum(map(cpu_seconds_of, pids))
            bindings = threads.submit(self._time_bindings, version, pods)
            self._create(manifests[:pods])
            bindings.result()
            time.sleep(pods / _WRITES_A_SECOND)
            spent = sum(map(cpu_seconds_of, pids)) - before
        self.plane.api.delete(_PODS)
        return 1000 * spent / pods

    def _create(self, manifests: list[Json]) -> None:
        with ThreadPoolExecutor(_CREATORS) as threads:
            list(threads.map(Cluster(self.plane.api).create, manifests))

    def _time_bindings(self, version: str, pods: int) -> list[float]:
        times: dict[str, float] = {}
        deadline = time.monotonic() + _WATCH_SECONDS
        while time.monotonic() < deadline:  # The API server cuts off a watch that falls behind.
            for event in self.plane.api.watch(_PODS, version, _WATCH_SECONDS):
                pod = event["object"]
                if event["type"] == "ERROR":
                    raise HarnessError(f"the watch of pods failed: {pod['message']}")
                version = pod["metadata"]["resourceVersion"]
                if node_of(pod):
                    times.setdefault(pod["metadata"]["name"], time.monotonic())
                if len(times) == pods:
                    return list(times.values())
        raise HarnessError(f"only {len(times)} of {pods} pods were bound")


def _recommended_percent(nodes: int) -> int:
    done = run_slicewise("scheduler-config", "--nodes", str(nodes))
    if done.returncode != 0:
        raise HarnessError(done.stderr)
    return int(yaml.safe_load(done.stdout)["percentageOfNodesToScore"])


def scheduler(session: Session) -> None:
    session.clear_stage()
    few, many = 10 + math.ceil(session.rounds / 5), 10 + session.rounds
    percent = _recommended_percent(session.nodes)
    with ExitStack() as stack:
        race = _Race(stack, session, session.nodes)
        stock = race.pods_a_second("none", None, None, many)
        with empty_extender(session.directory) as port:
            empty = race.pods_a_second("empty Go", f"http://127.0.0.1:{port}", 100, few)
        source = ("--kubeconfig", race.plane.installed_kubeconfig())
        with Slicewise(session.directory, *source, log_level="info") as slicewise:
            all_scored = race.pods_a_second("slicewise", slicewise.url, 100, few)
            recommended = race.pods_a_second("slicewise", slicewise.url, percent, many)
            _check_consulted(slicewise, few + many)

    for settings, ours, rival, theirs in (
        ("all nodes scored", all_scored, "empty Go extender", empty),
        (f"recommended settings ({percent}%)", recommended, "stock", stock),
    ):
        measure, beside = f"kube-scheduler, {settings}", f"{rival}: {theirs:.1f} pods/s"
        session.report.compare(measure, f"{ours:.1f} pods/s", beside, ours / theirs)


def cpu(session: Session) -> None:
    session.clear_stage()
    nodes = min(_CPU_NODES, session.nodes)
    pods = 10 + math.ceil(0.4 * min(session.rounds, nodes))
    tuned, ours = [], []
    with ExitStack() as stack:
        race = _Race(stack, session, nodes)
        source = ("--kubeconfig", race.plane.installed_kubeconfig())
        for _ in range(_CPU_RUNS):
            tuned.append(race.cpu_ms_a_pod(None, pods))
            with Slicewise(session.directory, *source, log_level="info") as slicewise:
                ours.append(race.cpu_ms_a_pod(slicewise, pods))
                _check_consulted(slicewise, pods)
            say(f"CPU for a GPU pod: tuned {tuned[-1]:.2f} ms, with slicewise {ours[-1]:.2f} ms")
    measure = f"CPU of kube-scheduler and slicewise for a GPU pod, at {nodes:,} nodes"
    beside = f"tuned alone: {median(tuned):.2f} ms"
    session.report.compare(measure, f"{median(ours):.2f} ms", beside, median(ours) / median(tuned))


def _check_consulted(slicewise: Slicewise, pods: int) -> None:
    """kube-scheduler ignores an extender that fails, and is then all the faster."""
    metrics, verb = scrape(slicewise), '{verb="filter"}'
    answered = metrics[f"requests_total{verb}"] - metrics[f"request_errors_total{verb}"]
    if answered < pods:
        raise HarnessError(f"slicewise answered {answered:.0f} filter calls for {pods} pods")

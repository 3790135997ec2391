"""slicewise watching a generated cluster, with the means to load it and to weigh it."""

from __future__ import annotations

import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Authority, HarnessError, Json, Slicewise, free_port
from harness.monitoring import scrape
from harness.reports import key_of

from .programs import echo, empty_extender, output_of, rig, serving

PODS_PER_NODE = 30
LONG_PATIENCE = 1200.0  # Seconds, for work that grows with the cluster.

_PAGE_ITEMS = 500
_WARM_UP_ROUNDS = 10
_MOST_ROUNDS = 1_000_000  # Of a load that runs until it is stopped.
_QUIET_SECONDS = 0.25

Window = tuple[int, int]  # From and to, in Unix nanoseconds.


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def status_mib(slicewise: Slicewise, field: str) -> float:
    status = Path(f"/proc/{slicewise.process.pid}/status").read_text()
    (kib,) = re.findall(rf"{field}:\s*(\d+) kB", status)
    return int(kib) / 1024


def cpu_seconds_of(pid: int) -> float:
    """Read the clock that clock_getcpuclockid(3) names. /proc counts only hundredths."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass(frozen=True)
class Sample:
    """One pod's calls to one server, in nanoseconds."""

    server: str
    start: int
    took: int

    def overlaps(self, window: Window) -> bool:
        return self.start < window[1] and self.start + self.took > window[0]


class FakeApiServer:
    """`cluster` is "mixed", or "plugin" or "dra" for nodes that all have eight whole cards."""

    def __init__(self, directory: Path, nodes: int, cluster: str = "mixed") -> None:
        self.nodes = nodes
        self.cluster_flags = [f"-nodes={nodes}", f"-cluster={cluster}"]
        self.port, self.control_port = free_port(), free_port()
        self.kubeconfig = directory / f"kubeconfig-{self.port}"
        self._directory = directory
        self._authority = Authority(directory)
        self._url = f"https://127.0.0.1:{self.port}"

    @contextmanager
    def running(self) -> Iterator[FakeApiServer]:
        cluster = {"server": self._url, "certificate-authority": str(self._authority.certificate)}
        kubeconfig = {
            "current-context": "bench",
            "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
            "clusters": [{"name": "bench", "cluster": cluster}],
            "users": [{"name": "bench", "user": {"token": "unchecked"}}],
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))
        pair = self._authority.server()
        flags = [f"-port={self.port}", f"-control={self.control_port}", *self.cluster_flags]
        flags += [f"-certificate={pair.certificate}", f"-key={pair.key}"]
        with serving(self._directory, [rig(), "apiserver", *flags], self.port, self.control_port):
            yield self

    @contextmanager
    def churning(self, events_a_second: int) -> Iterator[None]:
        self._order(f"/rate?events={events_a_second}")
        yield
        self._order("/rate?events=0")

    def burst(self, events: int) -> None:
        """Make these events, and send them as fast as the watch takes them."""
        self._order(f"/burst?events={events}")

    def add(self, pods: list[Json]) -> None:
        """Show these pods in the watch. A list will not have them."""
        stamp = {"resourceVersion": "@version@"}
        stamped = [{**pod, "metadata": {**pod["metadata"], **stamp}} for pod in pods]
        self._order("/add", json.dumps(stamped).encode())

    def force_relist(self) -> Window:
        began, ended = json.loads(self._order("/relist"))
        return began, ended

    def download(self) -> tuple[float, int]:
        """Return the seconds and bytes of fetching every page with curl, on one connection."""
        pages = self._directory / "pages.curlrc"
        pages.write_text(
            "".join(
                f'url = "{self._url}/api/v1/{resource}?limit={_PAGE_ITEMS}&continue=1-{start}"\n'
                'output = "/dev/null"\n'
                for resource, count in (("nodes", self.nodes), ("pods", PODS_PER_NODE * self.nodes))
                for start in range(0, count, _PAGE_ITEMS)
            )
        )
        flags = ["--disable", "--fail", "--fail-early", "--silent", "--show-error", "--http1.1"]
        flags += ["--noproxy", "*", "--cacert", str(self._authority.certificate)]
        started = time.monotonic()
        sizes = output_of("curl", *flags, "--write-out", "%{size_download}\n", "--config", pages)
        return time.monotonic() - started, sum(map(int, sizes.split()))

    def _order(self, path: str, body: bytes | None = None) -> bytes:
        control = http.client.HTTPConnection("127.0.0.1", self.control_port, timeout=LONG_PATIENCE)
        with closing(control):
            control.request("POST", path, body)
            reply = control.getresponse()
            if reply.status != 200:
                raise HarnessError(f"the fake API server refused {path}: HTTP {reply.status}")
            return reply.read()


class Stage:
    """Starts everything, to be stopped by `stack`, and returns once slicewise is synced."""

    def __init__(
        self,
        stack: ExitStack,
        directory: Path,
        nodes: int,
        *flags: str | Path,
        cluster: str = "mixed",
    ) -> None:
        self.nodes = nodes
        self.directory = directory
        self.api = stack.enter_context(FakeApiServer(directory, nodes, cluster).running())
        self._empty_port = stack.enter_context(empty_extender(directory))
        self._echo_port = stack.enter_context(echo(directory))
        self._pods_offered = 0

        started = time.monotonic()
        flags += ("--kubeconfig", self.api.kubeconfig)
        self.slicewise = Slicewise(directory, *flags, log_level="info", wait_ready=False)
        stack.enter_context(self.slicewise)
        self._proc = Path(f"/proc/{self.slicewise.process.pid}")
        say(f"slicewise has pid {self._proc.name} at {self.slicewise.url}, with {nodes:,} nodes")
        self.slicewise.process.wait_until(self._is_ready, "first sync", LONG_PATIENCE)
        self.sync_seconds = time.monotonic() - started
        self.sync_cpu_seconds = self.cpu_seconds()
        self.sync_peak_mib = self.peak_mib()

    def load(
        self, rounds: int, *, objects: int = 0, alone: bool = False, warm_up: int = _WARM_UP_ROUNDS
    ) -> list[Sample]:
        """Time `rounds` pods, offering all nodes by name, or else that many Node `objects`."""
        others = [] if alone else [f"-empty={self._empty_port}", f"-echo={self._echo_port}"]
        command = self._load_command(rounds, warm_up, objects)
        return self._samples(output_of(*command, *others), warm_up)

    def load_beside(self, action: Callable[[], object]) -> list[Sample]:
        """Time one pod after another, with no gap that could hide a stall, while `action` runs."""
        command = [*self._load_command(_MOST_ROUNDS, _WARM_UP_ROUNDS), "-attended"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as load:
            assert load.stdout
            try:
                load.stdout.readline()
                action()
            finally:
                output, _ = load.communicate()
        if load.returncode != 0:
            raise HarnessError(f"the load ended with status {load.returncode}")
        return self._samples(output.decode(), _WARM_UP_ROUNDS)

    def add_waiting(self, pods: list[Json]) -> list[str]:
        """Return their names once slicewise is at rest. Asking it might warm what is measured."""
        refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        status = {"phase": "Pending", "conditions": [refusal]}
        self.api.add([{**pod, "status": status} for pod in pods])
        self.slicewise.process.wait_until(self._is_quiet, "rest")
        return [key_of(pod) for pod in pods]

    def read(self, *routes: str) -> None:
        for route in routes:
            if (code := self.slicewise.get(route).status) != 200:
                raise HarnessError(f"GET {route}: HTTP {code}")

    def cpu_ms_a_pod(self, rounds: int) -> float:
        before = self.cpu_seconds()
        self.load(rounds, alone=True)
        return 1000 * (self.cpu_seconds() - before) / (_WARM_UP_ROUNDS + rounds)

    def take_events(self, events: int) -> None:
        """Return once slicewise has taken in a burst."""
        goal = self.count("cache_events_total") + events
        self.api.burst(events)

        def has_all() -> bool:
            time.sleep(0.5)  # Scrapes must not add much to the work that is measured.
            return self.count("cache_events_total") >= goal

        self.slicewise.process.wait_until(has_all, f"{events} events", LONG_PATIENCE)

    def count(self, series: str) -> float:
        """Sum the metrics that begin so."""
        metrics = scrape(self.slicewise)
        return sum(value for name, value in metrics.items() if name.startswith(series))

    def check_health(self) -> None:
        """Figures mean nothing if slicewise passed over objects or lost its watch."""
        records = self.slicewise.logs(level="warn") + self.slicewise.logs(level="error")
        if complaints := [record for record in records if "410" not in record.get("cause", "")]:
            raise HarnessError(f"slicewise complained: {complaints[0]}")
        right = self.count('reservations_total{outcome="right"')
        ended = self.count("reservations_total")
        say(f"{right:.0f} of {ended:.0f} reservations ended in a binding to the reserved node")

    def resident_mib(self) -> float:
        return status_mib(self.slicewise, "VmRSS")

    def peak_mib(self) -> float:
        return status_mib(self.slicewise, "VmHWM")

    def reset_peak(self) -> None:
        (self._proc / "clear_refs").write_text("5")

    def relist_peak_mib(self) -> float:
        self.reset_peak()
        self.api.force_relist()
        return self.peak_mib()

    def cpu_seconds(self) -> float:
        return cpu_seconds_of(self.slicewise.process.pid)

    def _load_command(self, rounds: int, warm_up: int, objects: int = 0) -> list[str | Path]:
        flags = [f"-slicewise={self.slicewise.port}", f"-control={self.api.control_port}"]
        flags += [*self.api.cluster_flags, f"-offered={objects or self.nodes}"]
        flags += [f"-objects={objects > 0}", f"-first={self._pods_offered}"]
        return [rig(), "load", *flags, f"-warm-up={warm_up}", f"-rounds={rounds}"]

    def _samples(self, output: str, warm_up: int) -> list[Sample]:
        samples = [Sample(**sample) for sample in json.loads(output)]
        self._pods_offered += warm_up + sum(sample.server == "slicewise" for sample in samples)
        return samples

    def _is_quiet(self) -> bool:
        before = self.cpu_seconds()
        time.sleep(_QUIET_SECONDS)
        return self.cpu_seconds() - before < _QUIET_SECONDS / 10

    def _is_ready(self) -> bool:
        return self.slicewise.get("/readyz").status == 200

"""The program under test."""

from __future__ import annotations

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .api import Json
from .process import (
    PATIENCE,
    ROOT,
    HarnessError,
    Process,
    Service,
    clean_environment,
    free_port,
    new_directory,
)

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def slicewise_binary() -> Path:
    path = Path(os.environ.get("SLICEWISE") or ROOT / "build/slicewise").resolve()
    if not os.access(path, os.X_OK):
        raise HarnessError(f"{path} is missing: run make, or set SLICEWISE")
    return path


def run_slicewise(
    *arguments: str | Path, stdin: str = "", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a command that ends by itself. Any exit status will do, but no sanitizer report."""
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [slicewise_binary(), *arguments],
            input=stdin,
            env=clean_environment(Path(home), env),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    check_sanitizers(done.stderr)
    return done


def check_sanitizers(output: str) -> None:
    if report := _SANITIZER_REPORT.search(output):
        start = output.rfind("\n", 0, report.start()) + 1
        raise HarnessError(f"a sanitizer found a fault in slicewise:\n{output[start:]}")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Slicewise(Service):
    """`slicewise serve` with the given arguments, on a free port and with JSON logs.

    start() waits for /readyz unless `wait_ready` is false. `env` adds to a clean environment.
    stop() raises on a sanitizer report or an unclean exit. A second start() keeps the port.
    """

    def __init__(
        self,
        directory: Path,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        log_level: str = "debug",
        wait_ready: bool = True,
    ) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command: list[str | Path] = [slicewise_binary(), "serve", *arguments]
        self._command += ["--listen", f"127.0.0.1:{self.port}"]
        self._command += ["--log-format", "json", "--log-level", log_level]
        self._directory = directory
        self._env = env
        self._stdin = stdin
        self._wait_ready = wait_ready
        self._process: Process | None = None
        self._stopped = True

    @property
    def process(self) -> Process:
        """The latest run, whose log stays readable after it ends."""
        if not self._process:
            raise HarnessError("slicewise was never started")
        return self._process

    def start(self) -> None:
        log = new_directory(self._directory, "slicewise") / "slicewise.log"
        self._process = Process(self._command, log, self._env, self._stdin)
        self._stopped = False
        self.process.wait_until(lambda: self._answers("/healthz"), "200 from /healthz")
        if self._wait_ready:
            self.wait_ready()

    def wait_ready(self) -> None:
        self.process.wait_until(lambda: self._answers("/readyz"), "200 from /readyz")

    def stop(self) -> None:
        if self._stopped:
            return
        self.process.signal(signal.SIGTERM)
        self.wait_stopped()

    def wait_stopped(self) -> None:
        """Wait for the clean exit that a signal should bring."""
        self._stopped = True
        status = self.process.wait()
        check_sanitizers(self.process.output())
        if status != 0:
            raise HarnessError(f"slicewise exited with status {status}\n{self.process.tail()}")

    def kill(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        self.process.kill()
        check_sanitizers(self.process.output())

    def logs(self, msg: str | None = None, **fields: object) -> list[Json]:
        """Return the log records so far, or those with this `msg` and these fields."""
        wanted: Json = {"msg": msg, **fields} if msg else fields
        whole_lines = self.process.output().split("\n")[:-1]
        records = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [
            record
            for record in records
            if all(record.get(key) == value for key, value in wanted.items())
        ]

    def wait_for_log(self, msg: str, count: int = 1, **fields: object) -> Json:
        """Return the `count`-th such record, once it is there."""
        what = f"log record {count} of {msg!r} {fields or ''}"
        return self.process.wait_until(lambda: self.logs(msg, **fields)[count - 1:], what)[0]

    def reservations_followed(self) -> tuple[int, int]:
        """Count the pods that were bound to the node that prioritize chose, and to any node.

        A pod that filter left one node cannot go astray, so those are taken off the metric's count.
        """
        metrics = self.get("/metrics").body.decode()
        counts = dict(re.findall(r'reservations_total{outcome="(\w+)"} (\d+)', metrics))
        scored = {record["pod"] for record in self.logs("prioritize")}
        forced = sum("reserved" in r and r["pod"] not in scored for r in self.logs("filter"))
        followed = int(counts["right"]) - forced
        return followed, followed + int(counts["wrong"])

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def request(
        self, method: str, path: str, body: bytes | None = None, media: str = "application/json"
    ) -> Reply:
        with closing(self.connect()) as connection:
            connection.request(method, path, body, {} if body is None else {"Content-Type": media})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path: str) -> Reply:
        return self.request("GET", path)

    def call(self, verb: str, arguments: Json) -> Any:
        """Call a webhook as kube-scheduler does, and return its reply, which must be a 200."""
        reply = self.request("POST", f"/{verb}", json.dumps(arguments).encode())
        if reply.status != 200:
            raise HarnessError(f"/{verb}: HTTP {reply.status}: {reply.body!r}")
        return reply.json()

    def filter(self, pod: Json, nodes: Sequence[str]) -> Json:
        reply: Json = self.call("filter", {"Pod": pod, "Nodes": None, "NodeNames": nodes})
        return reply

    def passing(self, pod: Json, nodes: Sequence[str]) -> list[str]:
        """Return the nodes that pass the filter."""
        return list(self._verdict(pod, nodes).get("NodeNames") or [])

    def refusals(self, pod: Json, nodes: Sequence[str]) -> dict[str, str]:
        """Map the nodes that would not do to their reasons. One that merely lost would do."""
        reply = self._verdict(pod, nodes)
        failed = {
            **(reply.get("FailedNodes") or {}),
            **(reply.get("FailedAndUnresolvableNodes") or {}),
        }
        return {node: why for node, why in failed.items() if "another node was chosen" not in why}

    def prioritize(self, pod: Json, nodes: Sequence[str]) -> dict[str, int]:
        """Map each node to its score: 0 if the reply leaves it out, as in kube-scheduler."""
        reply = self.call("prioritize", {"Pod": pod, "Nodes": None, "NodeNames": nodes})
        return {**dict.fromkeys(nodes, 0), **{entry["Host"]: entry["Score"] for entry in reply}}

    def _verdict(self, pod: Json, nodes: Sequence[str]) -> Json:
        reply = self.filter(pod, nodes)
        if reply.get("Error"):
            raise HarnessError(f"/filter: {reply['Error']}")
        return reply

    def _answers(self, path: str) -> bool:
        with suppress(ConnectionError):
            return self.get(path).status == 200
        return False

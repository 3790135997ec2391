"""Reading slicewise's metrics, directly and through a real Prometheus."""

from __future__ import annotations

import functools
import http.client
import json
import subprocess
import urllib.parse
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import yaml

from .api import Json
from .process import PATIENCE, ROOT, HarnessError, Process, Service, free_port, new_directory
from .slicewise import Reply, Slicewise

MONITORING = ROOT / "deploy/monitoring"


def scrape(slicewise: Slicewise) -> dict[str, float]:
    """Map each series, written as in the reply but without "slicewise_", to its value."""
    lines = slicewise.get("/metrics").body.decode().splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series.removeprefix("slicewise_"): float(value) for series, value in samples}


def wait_for_metric(slicewise: Slicewise, series: str, value: float) -> dict[str, float]:
    """Return the first scrape in which the series has the value."""

    def probe() -> dict[str, float] | None:
        metrics = scrape(slicewise)
        return metrics if metrics.get(series) == value else None

    return slicewise.process.wait_until(probe, f"{series} = {value}")


def http_get(port: int, path: str, host: str | None = None, address: str = "127.0.0.1") -> Reply:
    """Ask a plain listener on loopback. `host` only replaces the Host header."""
    with closing(http.client.HTTPConnection(address, port, timeout=PATIENCE)) as connection:
        connection.request("GET", path, headers={"Host": host} if host else {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


@functools.cache
def _programs() -> Path:
    done = subprocess.run([ROOT / "test/setup/prometheus.sh"], capture_output=True, text=True)
    if done.returncode != 0:
        raise HarnessError(f"Prometheus is missing:\n{done.stderr}")
    return Path(done.stdout.strip())


def promtool(*arguments: str | Path, stdin: bytes = b"") -> None:
    """Raise unless it succeeds."""
    command = [_programs() / "promtool", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=PATIENCE)
    if done.returncode != 0:
        raise HarnessError(f"promtool failed:\n{(done.stdout + done.stderr).decode()}")


def scrape_job(name: str, port: int, labels: Mapping[str, str] | None = None) -> Json:
    target = {"targets": [f"127.0.0.1:{port}"], "labels": dict(labels or {})}
    return {"job_name": name, "static_configs": [target]}


class Prometheus(Service):
    """Scrapes the jobs twice a second. It starts with `history`, which is OpenMetrics text."""

    def __init__(
        self, directory: Path, *jobs: Json, history: str = "", address: str = "127.0.0.1"
    ) -> None:
        self._directory = new_directory(directory, "prometheus")
        self._address = address
        self.port = free_port()
        self.url = f"http://{address}:{self.port}"
        self._jobs = jobs
        self._process: Process | None = None
        if history:
            samples = self._directory / "history.txt"
            samples.write_text(history + "# EOF\n")
            backfill = "tsdb", "create-blocks-from", "--max-block-duration=1000h", "openmetrics"
            promtool(*backfill, samples, self._directory / "data")

    def start(self) -> None:
        config = self._directory / "prometheus.yaml"
        settings = {"global": {"scrape_interval": "500ms"}, "scrape_configs": list(self._jobs)}
        config.write_text(yaml.safe_dump(settings))
        command = [
            str(_programs() / "prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={self._directory / 'data'}",
            f"--web.listen-address={self._address}:{self.port}",
        ]
        self._process = Process(command, self._directory / "prometheus.log")
        self._process.wait_until(self._has_scraped, "first scrape")

    def stop(self) -> None:
        if self._process:
            self._process.kill()

    def query(self, expression: str) -> list[Json]:
        reply = self._get(f"/api/v1/query?query={urllib.parse.quote(expression)}")
        if reply.status != 200:
            raise HarnessError(f"{expression}: HTTP {reply.status}: {reply.body!r}")
        return list(json.loads(reply.body)["data"]["result"])

    def queries_answered(self) -> int:
        series = 'prometheus_http_requests_total{code="200",handler="/api/v1/query"} '
        return int(self._get("/metrics").body.decode().partition(series)[2].split()[0])

    def _get(self, path: str) -> Reply:
        return http_get(self.port, path, address=self._address)

    def _has_scraped(self) -> bool:
        with suppress(ConnectionError):
            is_ready = self._get("/-/ready").status == 200
            return is_ready and len(self.query("up == 1")) >= len(self._jobs)
        return False

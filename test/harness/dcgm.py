"""A stand-in for dcgm-exporter, and the history that Prometheus would have of one."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import Json
from .monitoring import scrape_job
from .process import Service

MINUTE, HOUR, DAY = 60, 3600, 86400

# Each metric's name to exporter 4.8, its name from 4.9, and the factor between their units.
_METRICS = {
    "util": ("DEV_GPU_UTIL", "DEV_GPU_UTIL_RATIO", 0.01),
    "engine": ("PROF_GR_ENGINE_ACTIVE", "PROF_GR_ENGINE_UTIL_RATIO", 1),
    "used": ("DEV_FB_USED", "DEV_FB_USED_BYTES", 2**20),
    "free": ("DEV_FB_FREE", "DEV_FB_FREE_BYTES", 2**20),
    "xid": ("DEV_XID_ERRORS", "DEV_XID_ERROR", 1),
    "remap": ("DEV_ROW_REMAP_FAILURE", "DEV_ROW_REMAP_FAILED", 1),
}


@dataclass(frozen=True)
class Style:
    host_label: str = "Hostname"
    has_new_names: bool = False
    honors_labels: bool = False
    exporter_pod: str = "nvidia-dcgm-exporter-x7k2p"

    def target_labels(self) -> dict[str, str]:
        return {"pod": self.exporter_pod, "namespace": "gpu-operator"}


STYLES = {
    "operator": Style(),
    "4.8.3-honor-labels": Style("hostname", honors_labels=True),
    "4.9": Style("hostname", has_new_names=True),
}


@dataclass(frozen=True)
class Gpu:
    """The series of a card or a MIG instance, in the old units. None leaves a metric out.

    `pod` is a name, or namespace/name. `engine` follows `util` unless it is given.
    """

    node: str
    index: int = 0
    used: float | None = 0
    util: float | None = 0
    pod: str | None = None
    total: int = 15360
    engine: float | None = -1
    xid: int | None = None
    remap: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def instance(self, number: int, profile: str = "1g.10gb") -> Gpu:
        """Under MIG the utilization is 0 whatever the load."""
        labels = {**self.labels, "GPU_I_ID": str(number), "GPU_I_PROFILE": profile}
        return replace(self, labels=labels, engine=self._engine(), util=0)

    def replica(self, number: int) -> Gpu:
        return replace(self, labels={**self.labels, "vgpu": str(number)})

    def series(self, style: Style) -> Iterator[tuple[str, dict[str, str], float]]:
        labels = {"gpu": str(self.index), "UUID": f"GPU-{self.node}-{self.index}"}
        labels |= {style.host_label: self.node, **self.labels}
        if self.pod:
            namespace, _, name = self.pod.rpartition("/")
            labels |= {"namespace": namespace or "default", "pod": name, "container": "main"}
        free = None if self.used is None else self.total - self.used
        values = {"util": self.util, "engine": self._engine(), "used": self.used, "free": free}
        values |= {"xid": self.xid, "remap": self.remap}
        for metric, value in values.items():
            old, new, factor = _METRICS[metric]
            if value is not None:
                name, value = (new, value * factor) if style.has_new_names else (old, value)
                yield f"DCGM_FI_{name}", labels, value

    def _engine(self) -> float | None:
        if self.engine != -1:
            return self.engine
        return None if self.util is None else self.util / 100


def _line(name: str, labels: Mapping[str, str], value: float) -> str:
    pairs = ",".join(f"{key}={json.dumps(text)}" for key, text in sorted(labels.items()))
    return f"{name}{{{pairs}}} {value!r}"


def _as_stored(labels: Mapping[str, str], style: Style) -> dict[str, str]:
    target = {**style.target_labels(), "job": "dcgm", "instance": "10.0.0.1:9400"}
    if style.honors_labels:
        return {**target, **labels}
    return {**{"exported_" * (key in target) + key: text for key, text in labels.items()}, **target}


def history(
    gpus_at: Callable[[int], Sequence[Gpu]],
    seconds: int,
    style: Style | Callable[[int], Style] = Style(),
    step: int = MINUTE,
) -> str:
    """Record the last `seconds`, for Prometheus to start with. Each function takes an age."""
    now = int(time.time()) - 1
    lines = []
    for age in range(seconds // step * step, -1, -step):
        style_then = style(age) if callable(style) else style
        for gpu in gpus_at(age):
            for name, labels, value in gpu.series(style_then):
                lines.append(f"{_line(name, _as_stored(labels, style_then), value)} {now - age}\n")
    return "".join(lines)


class Exporter(Service):
    """Serves `gpus`, which may be replaced at any time, for all the nodes at once."""

    def __init__(self, gpus: Sequence[Gpu], style: Style = Style()) -> None:
        self.gpus = gpus
        self.style = style
        self.scrapes = 0
        exporter = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                exporter.scrapes += 1
                series = (each for gpu in exporter.gpus for each in gpu.series(exporter.style))
                body = "".join(_line(*each) + "\n" for each in series).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_arguments: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def job(self) -> Json:
        job = scrape_job("dcgm", self._server.server_port, self.style.target_labels())
        return {**job, "honor_labels": self.style.honors_labels}

    def start(self) -> None:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

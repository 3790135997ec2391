"""Faults around a running slicewise, by name. Each is in force inside its `with` block."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from .api_proxy import ApiProxy, Refusal
from .slicewise import Slicewise

REFUSALS = {
    "401": Refusal.of_api(401),
    "403": Refusal.of_api(403),
    "410": Refusal.of_api(410),
    "429": Refusal.of_api(429, retry_after=2),
    "500": Refusal.of_api(500),
    "503": Refusal.of_api(503, retry_after=1),
    "HTML 200": Refusal.web_page(200),
    "HTML 502": Refusal.web_page(502),
}
FAULTS = [*REFUSALS, "cut", "closed", "torn", "delayed", "black hole", "frozen", "reload"]


@contextmanager
def inflicted(fault: str, proxy: ApiProxy, slicewise: Slicewise) -> Iterator[None]:
    proxy.refusal = REFUSALS.get(fault)
    proxy.closed = fault == "closed"
    proxy.tearing = fault == "torn"
    proxy.delay = 0.3 if fault == "delayed" else 0
    if proxy.refusal or fault in ("cut", "closed"):
        proxy.cut()
    elif fault == "black hole":
        proxy.black_hole()
    elif fault == "frozen":
        slicewise.process.signal(signal.SIGSTOP)
    elif fault == "reload":
        slicewise.process.signal(signal.SIGHUP)
    try:
        yield
    finally:
        proxy.heal()
        slicewise.process.signal(signal.SIGCONT)

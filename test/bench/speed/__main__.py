"""Measures slicewise's speed and memory, and prints Markdown tables. Progress goes to stderr."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import HarnessError

from . import dra, footprint, inputs, latency, measuring, sampling, scaling, stalls, throughput
from .session import Session
from .stage import say

# In the order of running. Those up to "soak" share one slicewise.
ROWS: dict[str, Callable[[Session], None]] = {
    "sync": footprint.sync,
    "names": latency.names,
    "events": latency.events,
    "memory": footprint.memory,
    "relist": latency.relist,
    "status": latency.status,
    "page": latency.page,
    "objects": latency.objects,
    "soak": footprint.soak,
    "stalls": stalls.stalls,
    "measuring": measuring.measuring,
    "scaling": scaling.scaling,
    "sample": scaling.sample,
    "rebalance": scaling.rebalance,
    "inputs": inputs.inputs,
    "growth": footprint.growth,
    "dra": dra.dra,
    "scheduler": throughput.scheduler,
    "cpu": throughput.cpu,
    "sampling": sampling.sampling,
}


def _rows(text: str) -> list[str]:
    chosen = text.split(",")
    if unknown := [name for name in chosen if name not in ROWS]:
        raise argparse.ArgumentTypeError(f"no row {unknown[0]!r}; there are {', '.join(ROWS)}")
    return [name for name in ROWS if name in chosen]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench OPTIONS=", description=__doc__)
    add = parser.add_argument
    add("--only", type=_rows, default=list(ROWS), metavar="ROW,...", help=", ".join(ROWS))
    add("--nodes", type=_positive, default=5000, help="the cluster's size (%(default)s)")
    add("--rounds", type=_positive, default=1000, help="pods timed for a row (%(default)s)")
    add("--events", type=_positive, default=1_000_000, help="events of the soak (%(default)s)")
    add("--trace", type=Path, help="the openb trace's folder, for the sampling row")
    add("--tenfold", action="store_true", help="let the growth row go on to ten times --nodes")
    return parser.parse_args()


def main() -> int:
    arguments = _parse_arguments()
    failed = []
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        sizes = arguments.nodes, arguments.rounds, arguments.events
        session = Session(Path(folder), *sizes, arguments.trace, arguments.tenfold)
        for name in arguments.only:
            started = time.monotonic()
            try:
                ROWS[name](session)
                if name == arguments.only[-1]:
                    session.clear_stage()
            except (HarnessError, OSError) as error:
                say(f"{name} failed: {error}")
                failed.append(name)
            say(f"{name} took {time.monotonic() - started:.0f} s")
    print(session.report.markdown())
    if failed:
        say(f"not measured: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

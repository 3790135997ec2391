"""Runs the demo on a real control plane, or on the bundled snapshot if none can be had."""

from __future__ import annotations

import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import ControlPlane, HarnessError, slicewise_binary

from . import live, offline, ordinary, rebalance, report

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(message: str) -> None:
    print(message, flush=True)


def run(directory: Path) -> None:
    slicewise_binary()  # If it is missing, say so before the slow part.
    style = report.Style.for_stream(sys.stdout)
    with ExitStack() as stack:
        say("Starting etcd and kube-apiserver on 127.0.0.1 ...")
        try:
            plane = stack.enter_context(ControlPlane(directory))
        except (HarnessError, OSError) as error:
            say(f"No control plane: {error}")
            say("Asking slicewise about a snapshot of the reference cluster instead ...")
            say(report.render({report.SLICEWISE: offline.place(directory)}, style))
        else:
            say("Running notebooks, a model server and two jobs under three schedulers, twice ...")
            unmarked, marked = (
                {each: ordinary.place(directory, plane, each, rule) for each in ordinary.SCHEDULERS}
                for rule in (False, True)
            )
            say(ordinary.render(unmarked, marked, style))
            say("Sending pods with annotations through a stock kube-scheduler ...")
            columns = {report.STOCK: live.place_with_stock(directory, plane)}
            say("Sending the same pods through kube-scheduler with slicewise ...")
            columns[report.SLICEWISE] = live.place_with_slicewise(directory, plane)
            say(report.render(columns, style))
            say("\nMoving a model server to make room for a large pod ...")
            say(rebalance.run(directory, plane))


def ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(number: int, _frame: object) -> None:
    ignore_stop_signals()  # A second Ctrl-C must not cut the clean-up short.
    raise SystemExit(128 + number)


def main() -> int:
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    directory = Path(tempfile.mkdtemp(prefix="slicewise-demo-"))
    try:
        run(directory)
    except HarnessError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    finally:
        ignore_stop_signals()
        shutil.rmtree(directory)
        say("\nEverything that the demo started is stopped, and its files are removed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

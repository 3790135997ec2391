"""Churn a cluster under random faults. Fail if the books go wrong, or if slicewise grows."""

from __future__ import annotations

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from harness import Cluster, ControlPlane, HarnessError, Scheduler, Slicewise
from harness.api_proxy import ApiProxy
from harness.books import audit
from harness.churn import Churn
from harness.faults import FAULTS, inflicted

POPULATION = 60
WARM_UP_CHANGES = 2000  # Enough pods to fill the journal of decisions, which is a ring.
CHANGES_PER_SECOND = 5
RECOVERY_SECONDS = 120  # A black hole may take 90 s to show, and a reservation 30 s to lapse.

# How far each figure's median may rise from the run's second quarter to its last.
ALLOWED_GROWTH = {"heap KiB": 512, "descriptors": 2, "threads": 2}

Usage = dict[str, int]


def usage_of(pid: int) -> Usage:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return {
        "heap KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "threads": int(status["Threads"]),
    }


def shuffled_faults(chance: random.Random) -> Iterator[str]:
    while True:
        yield from chance.sample(FAULTS, len(FAULTS))


def churn_for(churn: Churn, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (now := time.monotonic()) < end:
        churn.run(1)
        time.sleep(max(0, now + 1 / CHANGES_PER_SECOND - time.monotonic()))


def soak(stack: ExitStack, minutes: float, seed: int) -> list[Usage]:
    """Return slicewise's usage after each fault."""
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slicewise-soak-")))
    plane = stack.enter_context(ControlPlane(directory))
    proxy = stack.enter_context(ApiProxy(plane))
    churn = Churn(Cluster(plane.api), POPULATION, seed)
    churn.create_nodes()
    config = directory / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\n")
    arguments: list[str | Path] = ["--kubeconfig", proxy.kubeconfig(), "--config", config]
    slicewise = stack.enter_context(Slicewise(directory, *arguments, log_level="info"))
    stack.enter_context(Scheduler(directory, plane, slicewise.url))
    for _ in range(WARM_UP_CHANGES // POPULATION):
        churn.run(POPULATION)
        audit(slicewise, plane)

    chance = random.Random(seed)
    faults = shuffled_faults(chance)
    samples: list[Usage] = []
    start = time.monotonic()
    while time.monotonic() - start < 60 * minutes:
        churn_for(churn, 3)
        with inflicted(fault := next(faults), proxy, slicewise):
            churn_for(churn, chance.uniform(2, 8))
        healed = time.monotonic()
        audit(slicewise, plane, RECOVERY_SECONDS)
        samples.append(usage_of(slicewise.process.pid))
        figures = ", ".join(f"{value} {name}" for name, value in samples[-1].items())
        print(
            f"{healed - start:5.0f} s  {fault:10}  exact after {time.monotonic() - healed:4.1f} s"
            f"  {churn.changes} changes, {figures}",
            flush=True,
        )
    return samples


def is_flat(samples: list[Usage]) -> bool:
    """The first quarter is left out: in it, buffers reach their working size."""
    quarter = len(samples) // 4
    if quarter == 0:
        raise HarnessError("the run was too short to judge growth")
    flat = True
    for name, allowed in ALLOWED_GROWTH.items():
        early = statistics.median(sample[name] for sample in samples[quarter:2 * quarter])
        late = statistics.median(sample[name] for sample in samples[-quarter:])
        print(f"{name}: {early:g} in the second quarter, {late:g} in the last (+{allowed} allowed)")
        flat &= late <= early + allowed
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"soak: {options.minutes:g} minutes, seed {options.seed}", flush=True)
    try:
        with ExitStack() as stack:
            samples = soak(stack, options.minutes, options.seed)
        print(f"the books were exact after each of {len(samples)} faults")
        if not is_flat(samples):
            raise HarnessError("slicewise grew")
    except HarnessError as error:
        print(f"soak: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

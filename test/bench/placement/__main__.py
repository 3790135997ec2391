"""Measure placement in the simulator and through a real kube-scheduler, and print Markdown."""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from pathlib import Path

from harness import ROOT, HarnessError

from . import hidden_load, real, simulator, sizing
from .hidden_load import HIDDEN_LOAD
from .report import day_report, hidden_load_report, report, shifting_report, sizing_report
from .report import waiting_report
from .results import FAILED, REFUSED, SECONDS, Figures, Results
from .scenarios import SCENARIOS
from .shifting import SHIFTING, Outcome, Shift
from .sizing import SIZING_SCENARIOS
from .trace import Trace, generate, read_openb
from .waiting import QUEUES, REBALANCED
from .working_day import DAYS


def seed_range(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text!r} is not a seed, or a range such as 1-20")
    return seeds


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        patterns = text.split(",")
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in known):
                raise argparse.ArgumentTypeError(f"{pattern!r} is none of {', '.join(known)}")
        return [name for name in known if any(fnmatchcase(name, each) for each in patterns)]

    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench.placement", description=__doc__)
    add = parser.add_argument
    add("--trace", type=Path, metavar="FOLDER", help="the openb trace (default: a generated one)")
    add("--itp", type=Path, metavar="FOLDER", help="the ITP trace, for the waiting scenarios")
    scenarios = (*DAYS, *SCENARIOS, *SIZING_SCENARIOS, *QUEUES, SHIFTING, HIDDEN_LOAD)
    for option, known in ("--scenarios", scenarios), ("--policies", simulator.POLICIES):
        summary = f"names or patterns, with commas between (default: {', '.join(known)})"
        add(option, type=names_among(known), default="*", metavar="LIST", help=summary)
    add("--seeds", type=seed_range, default="1-20", help="for the simulator (default: 1-20)")
    add("--real-seeds", type=seed_range, default="1-3", help="for real runs (default: 1-3)")
    add("--day-seeds", type=seed_range, default="1-10", help="for working days (default: 1-10)")
    add("--shift-seed", type=positive, default=1, help="for shifting demand (default: 1)")
    add("--only", choices=("simulator", "real"), help="leave out the other half")
    add("--config", type=Path, metavar="FILE", help="slicewise's config file")
    add("--burst", type=positive, default=1, help="pods waiting at once in real runs (default: 1)")
    add("--jobs", type=positive, default=os.cpu_count(), help="simulations at once")
    add("--cache", type=Path, default=ROOT / "build/bench", help="the folder for generated files")
    options = parser.parse_args()
    if options.only == "real" and not set(options.policies) & set(real.POLICIES):
        parser.error(f"a real kube-scheduler runs only {', '.join(real.POLICIES)}")
    options.sizing = [name for name in options.scenarios if name in SIZING_SCENARIOS]
    options.queues = [name for name in options.scenarios if name in QUEUES]
    if options.queues and not options.itp:
        if options.queues == options.scenarios:
            parser.error("the waiting scenarios need --itp")
        print("left out for want of --itp:", *options.queues, file=sys.stderr)
        options.queues = []
    options.shifts = SHIFTING in options.scenarios and options.only != "simulator"
    options.hides_load = HIDDEN_LOAD in options.scenarios and options.only != "real"
    options.days = [name for name in options.scenarios if name in DAYS]
    options.scenarios = [name for name in options.scenarios if name in SCENARIOS]
    if options.only == "real" and not (options.scenarios or options.days or options.shifts):
        parser.error("the sizing, waiting and hidden-load scenarios run only in the simulator")
    options.simulated_days = [name for name in options.days if not DAYS[name].changes]
    simulated = options.scenarios + options.sizing + options.simulated_days + options.queues
    if options.only == "simulator" and not (simulated or options.hides_load):
        parser.error("churn and shifting demand run only through a real kube-scheduler")
    return options


def simulate(trace: Trace, options: argparse.Namespace, names: list[str]) -> Results:
    results = Results()
    runner = simulator.Simulator(trace, options.cache, options.config)
    with ThreadPoolExecutor(options.jobs) as pool:
        for name in [] if options.only == "real" else names:
            print(f"simulator: {name}", file=sys.stderr)
            if name in SIZING_SCENARIOS:
                run = partial(sizing.run, runner, SIZING_SCENARIOS[name])
            else:
                run = partial(runner.run, SCENARIOS[name], policies=options.policies)
            for seed, by_policy in zip(options.seeds, pool.map(run, options.seeds)):
                for policy, figures in by_policy.items():
                    results.add(name, policy, seed, figures)
    return results


def simulate_days(trace: Trace, options: argparse.Namespace) -> Results:
    results = Results()
    runner = simulator.Simulator(trace, options.cache, options.config)
    for name, seed in product(options.simulated_days, options.day_seeds):
        for policy, figures in runner.run_day(DAYS[name], seed, options.policies).items():
            results.add(name, policy, seed, figures)
    return results


def simulate_queues(trace: Trace, options: argparse.Namespace) -> Results:
    results = Results()
    runner = simulator.Simulator(trace, options.cache, options.config)
    rebalanced = list(REBALANCED) if "slicewise" in options.policies else []
    runs = list(product(options.queues, options.policies + rebalanced))

    def run(name: str, policy: str) -> dict[int, Figures]:
        print(f"simulator: {name}, {policy}", file=sys.stderr)
        workload = QUEUES[name].workload(options.itp, REBALANCED.get(policy))
        if policy in REBALANCED:
            return runner.run_queue(workload, options.seeds, "slicewise", "--rebalance")
        return runner.run_queue(workload, options.seeds, policy)

    with ThreadPoolExecutor(options.jobs) as pool:
        for (name, policy), by_seed in zip(runs, pool.map(run, *zip(*runs))):
            for seed, figures in by_seed.items():
                results.add(name, policy, seed, figures)
    return results


def hide_load(trace: Trace, options: argparse.Namespace) -> Results:
    results = Results()
    shares = [request.gpu_milli for request in trace.default if request.uses_part]
    for row in hidden_load.ROWS if options.hides_load else ():
        name = f"{row[0]}, {row[1]}%"
        print(f"simulator: {HIDDEN_LOAD} {name}", file=sys.stderr)
        for policy, seed in product(hidden_load.POLICIES, options.seeds):
            outcome = hidden_load.run(shares, row, policy, seed, options.config)
            results.add(name, policy, seed, {FAILED: outcome.failed, REFUSED: outcome.refused})
    return results


def schedule(trace: Trace, options: argparse.Namespace) -> Results:
    results = Results()
    runner = real.RealScheduler(options.config, options.burst)
    policies = [policy for policy in options.policies if policy in real.POLICIES]
    for name, seed, policy in product(options.scenarios, options.real_seeds, policies):
        workload = SCENARIOS[name].workload(trace, seed)
        figures = runner.run(workload, policy, SCENARIOS[name].warm_up)
        results.add(name, policy, seed, figures)
        print(
            f"real: {name}, seed {seed}, {policy}: {figures[REFUSED]:.2f}% refused, "
            f"{len(workload.jobs)} pods in {figures[SECONDS]:.0f} s",
            file=sys.stderr,
        )
    return results


def work(options: argparse.Namespace) -> Results:
    results = Results()
    runner = real.RealScheduler(options.config, options.burst)
    policies = [policy for policy in options.policies if policy in real.POLICIES]
    for name, seed, policy in product(options.days, options.day_seeds, policies):
        figures = runner.run_day(DAYS[name], seed, policy)
        results.add(name, policy, seed, figures)
        summary = ", ".join(f"{key} {value:g}" for key, value in figures.items())
        print(f"real: {name}, seed {seed}, {policy}: {summary}", file=sys.stderr)
    return results


def shift(options: argparse.Namespace) -> list[Outcome]:
    print(f"real: {SHIFTING}, which takes four minutes", file=sys.stderr)
    return real.RealScheduler(options.config, options.burst).run_shift(Shift(), options.shift_seed)


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    try:
        trace = read_openb(options.trace) if options.trace else generate()
        simulated = simulate(trace, options, options.scenarios)
        sized = simulate(trace, options, options.sizing)
        simulated_days = Results() if options.only == "real" else simulate_days(trace, options)
        waits = Results() if options.only == "real" else simulate_queues(trace, options)
        hidden = hide_load(trace, options)
        observed = Results() if options.only == "simulator" else schedule(trace, options)
        days = Results() if options.only == "simulator" else work(options)
        shifted = shift(options) if options.shifts else []
    except (HarnessError, OSError) as error:
        sys.exit(f"bench-placement: {error}")
    except KeyboardInterrupt:
        sys.exit("bench-placement: interrupted")
    traced = report(trace.name, simulated, observed) if options.scenarios or options.sizing else ""
    parts = [day_report(simulated_days, days), traced + sizing_report(sized), waiting_report(waits)]
    parts += [shifting_report(shifted, options.shift_seed), hidden_load_report(hidden)]
    print("\n".join(filter(None, parts)), end="")


if __name__ == "__main__":
    main()

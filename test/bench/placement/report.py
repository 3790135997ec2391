"""The results as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean, stdev

from .results import (
    FAILED,
    FOLLOWED,
    HARMED,
    IN_ONE_ZONE,
    LARGE_WAIT,
    LARGE_WAITING,
    MOVES,
    OTHERS_WAITING,
    PODS_SERVED,
    REFUSED,
    SCORED,
    SHARERS,
    SMALL_PODS_REFUSED,
    WAIT,
    WHOLE_REFUSED,
    WORK_LOST,
    Results,
)
from .scenarios import SCENARIOS
from .shifting import RECONFIGURED, Outcome
from .sizing import HAND_PICKED, PLAIN, RIGHT_SIZED

Row = Sequence[str]

_TITLES = {
    REFUSED: "refused",
    WHOLE_REFUSED: "whole demand refused",
    SMALL_PODS_REFUSED: "small pods refused",
    SHARERS: "sharers",
    LARGE_WAITING: "8-GPU pods left waiting",
    OTHERS_WAITING: "other pods left waiting",
    IN_ONE_ZONE: "Deployments wholly in one zone",
    HARMED: "pods harmed by part of a card",
}
_ROUNDING = 0.005  # A difference that the tables cannot show.


def report(source: str, simulated: Results, real: Results) -> str:
    sections = [
        f"Placement on {source}. Figures are the mean ± the standard deviation over seeds.\n",
        _side("Simulator", simulated),
        _side("Real kube-scheduler", real),
        _table(
            "Simulator against real, on the seeds that both ran",
            ["Scenario", "Policy", "Simulator", "Real", "Equal seeds", "Largest gap"],
            list(_agreement(simulated, real)),
        ),
        _reservation_table(real),
    ]
    return "\n".join(section for section in sections if section)


def day_report(simulated: Results, real: Results) -> str:
    sections = [
        _side("Working days", real),
        _side("Simulated working days", simulated),
        _table(
            "Working days by seed: simulated / real",
            ["Scenario", "Policy", *map(str, real.seeds())],
            list(_days_by_seed(simulated, real)),
        ),
        _reservation_table(real),
    ]
    return "\n".join(section for section in sections if section)


def waiting_report(results: Results) -> str:
    header = ["Scenario", "Policy", "8-GPU jobs wait", "All wait", "Moves per 100", "Work lost"]
    figures = LARGE_WAIT, WAIT, MOVES, WORK_LOST
    rows = [
        [*run, *(_summary(results.values(*run, figure), figure) for figure in figures)]
        for run in results.runs
    ]
    return _table(f"Waiting, in minutes, {_seeds(results.seeds())}", header, rows)


def shifting_report(outcomes: Sequence[Outcome], seed: int) -> str:
    header = ["Layout", "All jobs wait", "Slices", "Whole cards", "Never started", "Changes"]
    header += ["Pods that lost their device"]
    fixed = [each for each in outcomes if each.layout != RECONFIGURED]
    best = min(fixed, key=lambda each: each.wait, default=None)
    rows = [
        [
            each.layout + " (the best fixed)" * (each is best),
            *(f"{wait:.1f}" for wait in (each.wait, each.slice_wait, each.card_wait)),
            *map(str, (each.never_started, each.changes, each.harmed)),
        ]
        for each in outcomes
    ]
    return _table(f"Shifting demand, in minutes, seed {seed}", header, rows)


def hidden_load_report(results: Results) -> str:
    policies = results.policies()
    rows = [
        [
            scenario,
            *(_summary(results.values(scenario, policy, FAILED), REFUSED) for policy in policies),
            f"{max(fmean(results.values(scenario, each, REFUSED)) for each in policies):.2f}",
        ]
        for scenario in results.scenarios()
    ]
    header = ["Cards a node, memory asked for", *policies, "Most refused by any"]
    title = f"Hidden load: percent of pods that fail, {_seeds(results.seeds())}" if rows else ""
    return _table(title, header, rows)


def sizing_report(results: Results) -> str:
    header = ["Scenario", "Pods ask for", "Best policy", "Pods served", "Right-sizing serves"]
    header += [_TITLES[WHOLE_REFUSED].capitalize()]
    rows = [row for scenario in results.scenarios() for row in _sizing_rows(results, scenario)]
    return "\n" + _table(f"Right-sizing, {_seeds(results.seeds())}", header, rows) if rows else ""


def _sizing_rows(results: Results, scenario: str) -> Iterator[Row]:
    """Each way of asking is shown under the policy that serves the most pods with it."""
    served = {name: results.values(scenario, name, PODS_SERVED) for name in results.policies()}
    for way in PLAIN, HAND_PICKED, RIGHT_SIZED:
        names = [name for name, values in served.items() if values and name.startswith(way)]
        if not names:
            continue
        best = max(names, key=lambda name: fmean(served[name]))
        gains = [100 * (a / b - 1) for a, b in zip(served[RIGHT_SIZED], served[best])]
        yield [
            scenario,
            way,
            "slicewise" if way == RIGHT_SIZED else best.rpartition("/")[2],
            f"{fmean(served[best]):.0f} ± {_spread(served[best]):.0f}",
            "" if way == RIGHT_SIZED else f"{fmean(gains):+.1f}% ± {_spread(gains):.1f}",
            _summary(results.values(scenario, best, WHOLE_REFUSED), WHOLE_REFUSED),
        ]


def _side(name: str, results: Results) -> str:
    policies = results.policies()
    figures = [
        [label, *(_summary(results.values(scenario, each, figure), figure) for each in policies)]
        for label, scenario, figure in _measures(results)
    ]
    return _table(f"{name}, {_seeds(results.seeds())}", ["Scenario", *policies], figures)


def _figures_of(scenario: str) -> Sequence[str]:
    if scenario not in SCENARIOS:
        return LARGE_WAITING, HARMED, OTHERS_WAITING, IN_ONE_ZONE
    has_modes = SCENARIOS[scenario].has_modes
    return (WHOLE_REFUSED, SMALL_PODS_REFUSED, SHARERS) if has_modes else (REFUSED,)


def _measures(results: Results) -> Iterator[tuple[str, str, str]]:
    """Yield a label, a scenario and a figure for each row."""
    for scenario in results.scenarios():
        for figure in _figures_of(scenario):
            if results.has(scenario, figure):
                yield _label(scenario, figure), scenario, figure


def _pairs(
    simulated: Results, real: Results, scenario: str, policy: str, figure: str
) -> list[tuple[float, float]]:
    """Return the simulated and the real figure of each seed that both ran."""
    seeds = set(simulated.seeds()) & set(real.seeds())
    predicted = simulated.values(scenario, policy, figure, seeds)
    return list(zip(predicted, real.values(scenario, policy, figure, seeds)))


def _agreement(simulated: Results, real: Results) -> Iterator[Row]:
    for (label, scenario, figure), policy in product(_measures(real), real.policies()):
        if pairs := _pairs(simulated, real, scenario, policy, figure):
            gaps = [observed - predicted for predicted, observed in pairs]
            equal = sum(abs(gap) < _ROUNDING for gap in gaps)
            means = [_amount(fmean(side), figure) for side in zip(*pairs)]
            yield [label, policy, *means, f"{equal} of {len(gaps)}", f"{max(gaps, key=abs):+.2f}"]


def _days_by_seed(simulated: Results, real: Results) -> Iterator[Row]:
    for (label, day, figure), policy in product(_measures(simulated), simulated.policies()):
        if pairs := _pairs(simulated, real, day, policy, figure):
            yield [label, policy, *(f"{one:g} / {other:g}" for one, other in pairs)]


def _reservation_table(real: Results) -> str:
    header = ["Scenario", "Pods scored", "Bound elsewhere", "Bound there"]
    title = "Pods bound to the node that slicewise reserved"
    return _table(title, header, list(_reservations(real)))


def _reservations(real: Results) -> Iterator[Row]:
    for scenario in real.scenarios():
        if scored := sum(real.values(scenario, "slicewise", SCORED)):
            followed = sum(real.values(scenario, "slicewise", FOLLOWED))
            yield [scenario, f"{scored:,}", f"{scored - followed:,}", f"{followed / scored:.1%}"]


def _label(scenario: str, figure: str) -> str:
    return f"{scenario}: {_TITLES[figure]}"


def _seeds(seeds: Sequence[int]) -> str:
    return f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {sum(seeds)}"


def _spread(values: Sequence[float]) -> float:
    return stdev(values) if len(values) > 1 else 0


def _amount(value: float, figure: str) -> str:
    return f"{value:.2f}%" if figure in (REFUSED, WHOLE_REFUSED, WORK_LOST) else f"{value:.2f}"


def _summary(values: Sequence[float], figure: str) -> str:
    mean = _amount(fmean(values), figure)
    return f"{mean} ± {_spread(values):.2f}" if len(values) > 1 else mean


def _table(title: str, header: Row, rows: Sequence[Row]) -> str:
    """Return nothing for a table without rows. Columns are padded, for the terminal's sake."""
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    lines = [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |\n"
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return f"### {title}\n\n{''.join(lines)}"

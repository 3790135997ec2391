"""What a run measures, and the runs of a whole benchmark."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

# The first five are named as in the simulator's output. The first two are percentages.
REFUSED = "refused"
WHOLE_REFUSED = "wholeRefused"
SMALL_PODS_REFUSED = "smallPodsRefused"
SHARERS = "sharers"
PODS_SERVED = "podsServed"
# Of the simulator with a queue. Waits are in minutes, and moves for 100 pods.
LARGE_WAIT = "largeWait"
WAIT = "wait"
MOVES = "moves"
WORK_LOST = "workLost"
# Only real runs have these.
SCORED = "scored"  # Pods for which slicewise chose among several nodes.
FOLLOWED = "followed"  # Those of them that were bound to its choice.
SECONDS = "seconds"
# Of a working day.
LARGE_WAITING = "largeWaiting"
OTHERS_WAITING = "othersWaiting"
IN_ONE_ZONE = "inOneZone"
HARMED = "harmed"  # Pods on part of a card that need a whole one.
FAILED = "failed"  # The percent of pods that find too little memory on a shared card.

Figures = Mapping[str, float]


@dataclass
class Results:
    """The figures of the simulator, or those of the real scheduler."""

    runs: dict[tuple[str, str], dict[int, Figures]] = field(default_factory=dict)

    def add(self, scenario: str, policy: str, seed: int, figures: Figures) -> None:
        self.runs.setdefault((scenario, policy), {})[seed] = figures

    def scenarios(self) -> list[str]:
        return list(dict.fromkeys(scenario for scenario, _ in self.runs))

    def policies(self) -> list[str]:
        return list(dict.fromkeys(policy for _, policy in self.runs))

    def seeds(self) -> list[int]:
        return sorted({seed for by_seed in self.runs.values() for seed in by_seed})

    def has(self, scenario: str, figure: str) -> bool:
        runs = (by_seed for (name, _), by_seed in self.runs.items() if name == scenario)
        return any(figure in figures for by_seed in runs for figures in by_seed.values())

    def values(
        self, scenario: str, policy: str, figure: str, seeds: Iterable[int] | None = None
    ) -> list[float]:
        """Return a figure for each seed, in order. The list is empty if the policy was not run."""
        by_seed = self.runs.get((scenario, policy), {})
        wanted = sorted(by_seed if seeds is None else by_seed.keys() & seeds)
        return [by_seed[seed][figure] for seed in wanted]

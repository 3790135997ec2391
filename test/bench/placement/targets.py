"""What slicewise has to reach in each scenario."""

from __future__ import annotations

from dataclasses import dataclass

from .results import (
    IN_ONE_ZONE,
    LARGE_WAITING,
    ON_PARTS,
    OTHERS_WAITING,
    REFUSED,
    SHARERS,
    SMALL_PODS_REFUSED,
    WHOLE_REFUSED,
)

# The pooled limit is no rival: it ignores the borders between nodes.
BASELINES = ("stock", "tuned", "best-fit", "fgd")


@dataclass(frozen=True)
class Target:
    """At most `limit`; or with `rivals`, at most `limit` times the best of them."""

    figure: str
    limit: float
    rivals: tuple[str, ...] = ()


_NO_WORSE = (Target(REFUSED, 1, BASELINES),)
_AHEAD_OF_FGD = (Target(REFUSED, 0.8, ("fgd",)),)
_MIXED = (Target(WHOLE_REFUSED, 1.0), Target(SHARERS, 2.5), Target(SMALL_PODS_REFUSED, 0))

_SIMULATED: dict[str, tuple[Target, ...]] = {
    "fill-default": (Target(REFUSED, 0.15),),
    "fill-multigpu50": _AHEAD_OF_FGD,
    "churn-default": _AHEAD_OF_FGD,
    "churn-multigpu50": _AHEAD_OF_FGD,
    "mixed": _MIXED,
}
_REAL: dict[str, tuple[Target, ...]] = {
    "fill-default": (Target(REFUSED, 0.2),),
    "fill-multigpu50": (Target(REFUSED, 0.5, ("tuned",)),),
    "mixed": _MIXED,
}


def simulated_targets(scenario: str) -> tuple[Target, ...]:
    return _SIMULATED.get(scenario, _NO_WORSE)


def real_targets(scenario: str) -> tuple[Target, ...]:
    return _REAL.get(scenario, _NO_WORSE)


def day_targets(day: str) -> tuple[Target, ...]:
    limits = {LARGE_WAITING: 0.5, OTHERS_WAITING: 0, IN_ONE_ZONE: 0, ON_PARTS: 0}
    if day == "working-day":
        return tuple(Target(figure, limit) for figure, limit in limits.items())
    return tuple(Target(figure, 1, ("stock", "tuned")) for figure in limits)

"""The tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Result:
    measure: str
    figure: str
    baseline: str
    ratio: float
    target: str
    is_met: bool

    def cells(self) -> list[str]:
        verdict = "met" if self.is_met else "**missed**"
        return [self.measure, self.figure, self.baseline, f"{self.ratio:.2f}", self.target, verdict]


def at_most(measure: str, figure: str, baseline: str, ratio: float, bound: float) -> Result:
    return Result(measure, figure, baseline, ratio, f"at most {bound:g}", ratio <= bound)


def at_least(measure: str, figure: str, baseline: str, ratio: float, bound: float) -> Result:
    return Result(measure, figure, baseline, ratio, f"at least {bound:g}", ratio >= bound)


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)

    def markdown(self) -> str:
        lines = [_line(self.columns), "|---" * len(self.columns) + "|", *map(_line, self.rows)]
        return "\n".join([f"### {self.title}", "", *lines])


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


class Report:
    """Targets come first. The tables of detail follow, in the order of their first rows."""

    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self.table("Targets", "Measure", "slicewise", "Beside", "Ratio", "Target", "Result")

    def table(self, title: str, *columns: str) -> Table:
        return self._tables.setdefault(title, Table(title, columns))

    def add(self, result: Result) -> None:
        self.table("Targets").rows.append(result.cells())

    def markdown(self) -> str:
        return "\n\n".join(table.markdown() for table in self._tables.values() if table.rows)

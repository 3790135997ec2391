"""The tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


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
    """The comparisons come first. The tables of detail follow, in the order of their first rows."""

    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._comparisons = self.table("Comparisons", "Measure", "slicewise", "Beside", "Ratio")

    def table(self, title: str, *columns: str) -> Table:
        return self._tables.setdefault(title, Table(title, columns))

    def compare(self, measure: str, figure: str, baseline: str, ratio: float) -> None:
        self._comparisons.rows.append([measure, figure, baseline, f"{ratio:.2f}"])

    def markdown(self) -> str:
        return "\n\n".join(table.markdown() for table in self._tables.values() if table.rows)

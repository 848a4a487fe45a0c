"""The parts of a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mapbench.reporting.charts.chart import Chart
from mapbench.reporting.charts.marks import Style


class Cell(NamedTuple):
    text: str
    strong: bool = False
    shade: float = 0.0
    """From -1 for bad to 1 for good."""
    solver: bool = False
    """Whether the text is a solver's label, to be shown with its line and marker."""
    link: str = ""
    """The anchor of a section."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    """Cells, or their text."""
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that are not numbers."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(str(cell)) for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    caption: str
    charts: Sequence[Chart]
    name: str = ""
    """Of its image files. A figure without one is only in the HTML page."""


@dataclass(frozen=True)
class Notice:
    text: str
    tone: str
    """One of "good", "warning" and "bad"."""
    items: Sequence[str] = ()


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    folded: bool = False
    remark: str = ""
    """Shown beside the title of a folded section."""
    anchor: str = ""
    html_only: bool = False


Block = str | Table | Figure | Notice | Code | Section


@dataclass(frozen=True)
class Page:
    title: str
    lead: Sequence[Block]
    sections: Sequence[Section]
    styles: Mapping[str, Style]
    """Of each solver, in the legend's order."""

    def printed(self) -> Iterator[Block]:
        """Every block that is not for the HTML page alone."""
        return _printed([*self.lead, *self.sections])

    def images(self) -> list[Figure]:
        return [block for block in self.printed() if isinstance(block, Figure) and block.name]


def _printed(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Section):
            yield block
        elif not block.html_only:
            yield from _printed(block.blocks)

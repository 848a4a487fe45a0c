"""The parts of a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from mapbench.reporting.charts.chart import Chart, Style
from mapbench.reporting.text_tables import Table


class Picture(NamedTuple):
    """Saved as NAME.png, which the Markdown shows, and as NAME.pdf."""

    name: str
    description: str
    figure: Figure


class Charts(NamedTuple):
    caption: str
    charts: Sequence[Chart]
    name: str = ""
    """Of their PNG and SVG files. Without one they are only in the HTML page."""


class Notice(NamedTuple):
    text: str
    tone: str
    """One of "good", "warning" and "bad"."""
    items: Sequence[str] = ()


class Code(NamedTuple):
    text: str


class Finding(NamedTuple):
    claim: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    findings: Sequence[Finding] = ()
    """A study gathers these into its opening table."""
    data: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """The numbers behind it, each saved as NAME.csv."""
    _: KW_ONLY
    folded: bool = False
    remark: str = ""
    """Shown beside the title of a folded section."""
    anchor: str = ""
    html_only: bool = False


Block = str | Table | Picture | Charts | Notice | Code | Section


class Page(NamedTuple):
    title: str
    blocks: Sequence[Block]
    styles: Mapping[str, Style] = {}
    """Of each solver in its charts, in the legend's order."""


def printed(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, at any depth, that is not for the HTML page alone."""
    for block in blocks:
        if not isinstance(block, Section):
            yield block
        elif not block.html_only:
            yield from (block, *printed(block.blocks))

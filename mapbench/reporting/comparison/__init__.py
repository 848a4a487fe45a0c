"""The report that compares solvers, made from a campaign's records alone. docs/reports.md describes it."""

from pathlib import Path

from mapbench.records.campaign import Campaign
from mapbench.reporting.charts.chart import sheet
from mapbench.reporting.charts.png import png
from mapbench.reporting.charts.svg import svg
from mapbench.reporting.comparison import data
from mapbench.reporting.comparison.content.outline import IMAGES, outline
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.comparison.terminal import terminal_summary
from mapbench.reporting.files import OutputFolder
from mapbench.reporting.page.html import html
from mapbench.reporting.page.latex import latex
from mapbench.reporting.page.markdown import markdown

__all__ = ["FILES", "terminal_summary", "write_report"]

_IMAGE_FILES = tuple(f"{name}.{suffix}" for name in IMAGES for suffix in ("png", "svg"))
FILES = ("report.html", "report.md", "tables.tex", *data.NAMES, *_IMAGE_FILES)
"""Every name that a report can take in its folder."""


def write_report(campaign: Campaign, folder: Path) -> None:
    """Replace the report in `folder`. A plot that this campaign does not have is removed."""
    out = OutputFolder(folder, FILES)
    comparison = Comparison(campaign)
    page = outline(comparison)
    for name, frame in data.frames(comparison).items():
        out.write_csv(name, frame)
    for figure in page.images():
        drawing = sheet(figure.charts, page.styles)
        out.write(f"{figure.name}.svg", svg(drawing, figure.caption))
        out.write(f"{figure.name}.png", png(drawing))
    # The pages come after the images, so that they never name one that is missing.
    for name, written in (("tables.tex", latex), ("report.html", html), ("report.md", markdown)):
        out.write(name, written(page))
    out.remove_stale()

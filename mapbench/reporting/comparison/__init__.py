"""The report that compares solvers, made from a campaign's records alone. docs/reports.md describes it."""

from pathlib import Path

from mapbench.records.campaign import Campaign
from mapbench.reporting.comparison import data
from mapbench.reporting.comparison.content.outline import IMAGES, outline
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.comparison.terminal import terminal_summary
from mapbench.reporting.files import OutputFolder
from mapbench.reporting.page.folder import TABLES, write_page
from mapbench.reporting.page.html import html
from mapbench.reporting.page.markdown import markdown

__all__ = ["FILES", "write_report"]

_PAGES = {"report.html": html, "report.md": markdown}
FILES = (*_PAGES, TABLES, *data.NAMES, *(f"{name}.{suffix}" for name in IMAGES for suffix in ("png", "svg")))
"""Every name that a report can take in its folder."""


def write_report(campaign: Campaign, folder: Path) -> str:
    """Replace the report in `folder`, plots that it no longer has included, and return its summary."""
    out = OutputFolder(folder, FILES)
    comparison = Comparison(campaign)
    for name, frame in data.frames(comparison).items():
        out.write_csv(name, frame)
    write_page(outline(comparison), out, _PAGES)
    return terminal_summary(comparison)

"""A page's files in its folder."""

from collections.abc import Callable, Mapping

from matplotlib import style
from matplotlib.figure import Figure

from mapbench.reporting import figures
from mapbench.reporting.charts.sheet import sheet
from mapbench.reporting.files import OutputFolder
from mapbench.reporting.page.latex import latex
from mapbench.reporting.page.parts import Charts, Page, Picture, Section, printed

TABLES = "tables.tex"


def write_page(page: Page, out: OutputFolder, writers: Mapping[str, Callable[[Page], str]]) -> None:
    """`writers` gives the page's forms by file name. They come last, so that they name no missing file."""
    for block in printed(page.blocks):
        if isinstance(block, Section):
            for name, frame in block.data.items():
                out.write_csv(f"{name}.csv", frame, float_format="%.6g")
        elif isinstance(block, Picture):
            _save(block.figure, out, block.name, "pdf")
        elif isinstance(block, Charts) and block.name:
            # A matplotlibrc could change the files, or send names through TeX.
            with style.context("default"):
                _save(sheet(block.charts, page.styles), out, block.name, "svg")
    for name, written in {TABLES: latex, **writers}.items():
        out.write(name, written(page))
    out.remove_stale()


def _save(figure: Figure, out: OutputFolder, name: str, vector: str) -> None:
    for suffix in ("png", vector):
        out.write(f"{name}.{suffix}", figures.image(figure, suffix))

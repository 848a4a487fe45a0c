"""A page's files in its folder."""

from collections.abc import Callable, Mapping

from mapbench.reporting import figures
from mapbench.reporting.charts.chart import sheet
from mapbench.reporting.charts.png import png
from mapbench.reporting.charts.svg import svg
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
            for suffix in ("png", block.vector):
                out.write(f"{block.name}.{suffix}", figures.image(block.figure, suffix))
        elif isinstance(block, Charts) and block.name:
            drawing = sheet(block.charts, page.styles)
            out.write(f"{block.name}.svg", svg(drawing, block.caption))
            out.write(f"{block.name}.png", png(drawing))
    for name, written in {TABLES: latex, **writers}.items():
        out.write(name, written(page))
    out.remove_stale()

"""A page as one HTML file, with no script and nothing to fetch."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mapbench.reporting.charts.chart import key, panel
from mapbench.reporting.charts.marks import Style
from mapbench.reporting.charts.svg import svg
from mapbench.reporting.page.parts import Charts, Page, Section
from mapbench.reporting.text_tables import printable


def html(page: Page) -> str:
    def legend(figure: Charts) -> dict[str, Style]:
        shown = {line.style.series for chart in figure.charts for line in chart.lines}
        return {solver: style for solver, style in page.styles.items() if style.series in shown}

    sections = [block for block in page.blocks if isinstance(block, Section) and not block.folded]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    return environment.get_template("page.html").render(
        page=page,
        lead=[block for block in page.blocks if block not in sections],
        sections=sections,
        keys={solver: Markup(svg(key(style))) for solver, style in page.styles.items()},
        legend=legend,
        drawn=lambda chart: Markup(svg(panel(chart), chart.title)),
        kind=lambda block: type(block).__name__,
    )

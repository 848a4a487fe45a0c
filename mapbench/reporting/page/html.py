"""A page as one HTML file, with no script and nothing to fetch."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mapbench.reporting.charts.chart import legend_of
from mapbench.reporting.charts.svg import inline_chart, inline_key
from mapbench.reporting.page.parts import Page, Section
from mapbench.reporting.text_tables import printable


def html(page: Page) -> str:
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
        sections=[block for block in page.blocks if isinstance(block, Section) and not block.folded],
        keys={solver: inline_key(style) for solver, style in page.styles.items()},
        legend_of=legend_of,
        drawn=inline_chart,
        kind=lambda block: type(block).__name__,
    )

"""A chart as SVG inside a page. Each series has the class `series sN`, so that the page can pick it out."""

from functools import cache

import numpy as np
from markupsafe import Markup, escape
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from mapbench.model.arrays import Floats
from mapbench.reporting.charts.chart import Chart, Style, shortened
from mapbench.reporting.text_tables import printable

_ORIGIN, _EXTENT = np.array([68, 268]), np.array([362, -212])
"""Of the unit square, in pixels from the top left."""
_LINE_WIDTH, _MARKER_SIZE = 1.7, 7.5


def inline_chart(chart: Chart) -> Markup:
    marks = [_text(8, 18, shortened(chart.title), "heading"), _text(8, 37, chart.y.label)]
    for share, name in chart.x.ticks.items():
        x = _ORIGIN[0] + share * _EXTENT[0]
        marks += [f'<path d="M{x:.1f} 50V274" class="grid"/>', _text(x, 291, name, "middle")]
    for share, name in chart.y.ticks.items():
        y, kind = _ORIGIN[1] + share * _EXTENT[1], "rule" if share == chart.y.rule else "grid"
        marks += [f'<path d="M62 {y:.1f}H436" class="{kind}"/>', _text(56, y + 4, name, "end")]
    lines = [_series(style, *(_ORIGIN + _EXTENT * part for part in parts)) for style, *parts in chart.paths()]
    marks += [_text(249, 310, chart.x.label, "middle"), *(lines or [_text(249, 154, chart.blank, "middle")])]
    label = escape(printable(chart.title))
    return Markup(f'<svg viewBox="0 0 460 320" role="img" aria-label="{label}">{"".join(marks)}</svg>')


def inline_key(style: Style) -> Markup:
    """A series' line and marker, for a legend."""
    sample = _series(style, np.array([[1, 10], [35, 10]]), np.array([[18, 10]]))
    return Markup(f'<svg viewBox="0 0 36 20" width="36" height="20" aria-hidden="true">{sample}</svg>')


def _series(style: Style, path: Floats, markers: Floats) -> str:
    dash = _numbers(_LINE_WIDTH * np.array(style.dash)) or "none"
    shapes = "".join(f"M{_numbers(point)}{_outline(style.marker)}" for point in markers)
    return (
        f'<g class="series s{style.series}"><path d="M{_numbers(path)}" fill="none" stroke="{style.colour}" '
        f'stroke-width="{_LINE_WIDTH}" stroke-dasharray="{dash}"/>'
        f'<path d="{shapes}" fill="{style.colour}"/></g>'
    )


def _text(x: float, y: float, text: str, kind: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(text)}</text>'


def _numbers(values: Floats) -> str:
    return " ".join(f"{number:g}" for number in values.round(1).ravel().tolist())


@cache
def _outline(marker: str) -> str:
    """Matplotlib's own shape, as moves from its centre."""
    shape = MarkerStyle(marker)
    (corners,) = shape.get_path().to_polygons(shape.get_transform() + Affine2D().scale(_MARKER_SIZE))
    return f"m{_numbers(np.diff(np.round(np.asarray(corners) * (1, -1), 1), axis=0, prepend=0))}z"

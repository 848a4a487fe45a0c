"""A chart's description, the style of each series, and where its lines run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.reporting.charts.scales import Scale
from mapbench.reporting.figures import COLOURS, MARKERS
from mapbench.reporting.text_tables import printable

_COLOURS = (*COLOURS, "#222222", "#6F3BB5", "#8A9A1B", "#A3123A")
_DASHES = ((), (4, 1.8), (1.2, 1.5), (5, 1.8, 1.2, 1.8))
_LEVELS, _MARKER_SPACING = 250, 0.4


class Style(NamedTuple):
    series: int
    colour: str
    dash: tuple[float, ...]
    """In line widths."""
    marker: str


def style_of(series: int) -> Style:
    """The first ten differ in both colour and marker, and the first hundred in the pair."""
    lap, place = divmod(series, len(_COLOURS))
    marker = MARKERS[(place + lap) % len(MARKERS)]
    return Style(series, _COLOURS[place], _DASHES[series % len(_DASHES)], marker)


class Line(NamedTuple):
    """Points that are not finite are left out."""

    style: Style
    x: Floats
    y: Floats


class Chart(NamedTuple):
    title: str
    x: Scale
    y: Scale
    lines: Sequence[Line]
    """The first is drawn on top."""
    steps: bool = True
    """Whether each value holds until the next. Otherwise the points are marked and joined."""
    blank: str = "No solver got there"
    """Shown if there is nothing to draw."""

    def paths(self) -> Iterator[tuple[Style, Floats, Floats]]:
        """Each line's corners and markers in the unit square, in the order of drawing."""
        for order, (style, x, y) in reversed(list(enumerate(self.lines))):
            if (known := np.isfinite(x) & np.isfinite(y)).any():
                points = np.column_stack([self.x.shares(x[known]), self.y.shares(y[known])])
                path = _staircase(points) if self.steps else points
                yield style, path, _spaced(path, order) if self.steps else points


def _staircase(points: Floats) -> Floats:
    """The corners of the steps, less those too small to see."""
    levels = (_LEVELS * points[:, 1]).round()
    kept = np.append(True, levels[1:] != levels[:-1])
    kept[-1] = True
    doubled = np.repeat(points[kept], 2, axis=0)
    return np.column_stack([doubled[1:, 0], doubled[:-1, 1]])


def _spaced(path: Floats, order: int) -> Floats:
    """The end of a path, and places along it that differ from line to line, so that equal lines show."""
    first = path[0, 0] + _MARKER_SPACING * ((order * 0.382 + 0.1) % 1)
    xs = np.arange(first, path[-1, 0] - 0.03, _MARKER_SPACING)
    ys = path[np.searchsorted(path[:, 0], xs, side="right") - 1, 1]
    return np.vstack([np.column_stack([xs, ys]), path[-1:]])


def legend_of(charts: Sequence[Chart], styles: Mapping[str, Style]) -> dict[str, Style]:
    shown = {line.style for chart in charts for line in chart.lines}
    return {name: style for name, style in styles.items() if style in shown}


def shortened(name: str, letters: int = 50) -> str:
    """Names tend to differ at their ends, so a long one loses its middle."""
    name, half = printable(name), (letters - 1) // 2
    return name if len(name) <= letters else f"{name[:half]}…{name[-half:]}"

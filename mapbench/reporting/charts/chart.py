"""A chart's description, and its marks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.reporting.charts.marks import (
    GRID,
    MUTED,
    Drawing,
    Mark,
    Markers,
    Stroke,
    Style,
    Text,
)
from mapbench.reporting.charts.scales import Scale
from mapbench.reporting.text_tables import printable

WIDTH, HEIGHT = 460, 320
_LEFT, _RIGHT, _TOP, _BOTTOM, _INSET = 62, 24, 50, 46, 6
_LETTER_WIDTH, _KEY_WIDTH, _KEY_HEIGHT = 7.4, 36, 20
_LINE_WIDTH = 1.7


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


def panel(chart: Chart, left: float = 0, top: float = 0) -> Drawing:
    x0, x1, y0, y1 = left + _LEFT, left + WIDTH - _RIGHT, top + HEIGHT - _BOTTOM, top + _TOP

    def across(values: Floats | Sequence[float]) -> Floats:
        return x0 + _INSET + chart.x.shares(values) * (x1 - x0 - 2 * _INSET)

    def up(values: Floats | Sequence[float]) -> Floats:
        return y0 - _INSET + chart.y.shares(values) * (y1 - y0 + 2 * _INSET)

    marks: list[Mark] = [
        Text(left + 8, top + 18, _fitted(chart.title, 52), heading=True),
        Text(left + 8, top + 37, chart.y.label),
        Text((x0 + x1) / 2, y0 + 36, chart.x.label, "middle"),
    ]
    for x, (_, name) in zip(across([tick for tick, _ in chart.x.ticks]), chart.x.ticks, strict=True):
        marks += [Stroke(np.array([[x, y0], [x, y1]]), GRID), Text(x, y0 + 17, name, "middle")]
    for y, (tick, name) in zip(up([tick for tick, _ in chart.y.ticks]), chart.y.ticks, strict=True):
        colour = MUTED if tick == chart.y.rule else GRID
        marks += [Stroke(np.array([[x0, y], [x1, y]]), colour), Text(x0 - 6, y + 4, name, "end")]

    markers = []
    for order, line in reversed(list(enumerate(chart.lines))):
        known = np.isfinite(line.x) & np.isfinite(line.y)
        if known.any():
            points = np.column_stack([across(line.x[known]), up(line.y[known])])
            path = _staircase(points) if chart.steps else points
            marks.append(Stroke(path, line.style.colour, _LINE_WIDTH, line.style.dash, line.style.series))
            markers.append(Markers(_spaced(path, order) if chart.steps else points, line.style))
    if not markers:
        marks.append(Text((x0 + x1) / 2, (y0 + y1) / 2 - 8, chart.blank, "middle"))
    return Drawing(WIDTH, HEIGHT, [*marks, *markers])


def _staircase(points: Floats) -> Floats:
    """The corners of the steps, less those too small to see."""
    levels = points[:, 1].round()
    kept = np.append(True, levels[1:] != levels[:-1])
    kept[-1] = True
    doubled = np.repeat(points[kept], 2, axis=0)
    return np.column_stack([doubled[1:, 0], doubled[:-1, 1]])


def _spaced(path: Floats, order: int) -> Floats:
    """The end of a path, and places along it that differ from line to line, so that equal lines show."""
    spacing = 150
    xs = np.arange(path[0, 0] + spacing * ((order * 0.382 + 0.1) % 1), path[-1, 0] - 12, spacing)
    ys = path[np.searchsorted(path[:, 0], xs, side="right") - 1, 1]
    return np.vstack([np.column_stack([xs, ys]), path[-1:]])


def key(style: Style, left: float = 0, top: float = 0) -> Drawing:
    """A series' line and marker, for a legend."""
    y = top + _KEY_HEIGHT / 2
    line = Stroke(
        np.array([[left + 1, y], [left + _KEY_WIDTH - 1, y]]), style.colour, _LINE_WIDTH, style.dash
    )
    return Drawing(_KEY_WIDTH, _KEY_HEIGHT, [line, Markers(np.array([[left + _KEY_WIDTH / 2, y]]), style)])


def sheet(charts: Sequence[Chart], styles: Mapping[str, Style]) -> Drawing:
    """Charts in two columns, above a legend of the series that they show."""
    columns = min(2, len(charts))
    width, top = columns * WIDTH, math.ceil(len(charts) / columns) * HEIGHT
    marks = [
        mark
        for index, chart in enumerate(charts)
        for mark in panel(chart, index % columns * WIDTH, index // columns * HEIGHT).marks
    ]
    shown = {line.style for chart in charts for line in chart.lines}
    legend = list(_legend({name: style for name, style in styles.items() if style in shown}, width, top + 4))
    bottom = max((mark.y for mark in legend if isinstance(mark, Text)), default=top)
    return Drawing(width, round(bottom + 14), marks + legend)


def _legend(styles: Mapping[str, Style], width: int, top: float) -> Iterator[Mark]:
    room = width - _LEFT - _RIGHT
    names = [_fitted(name, int((room - _KEY_WIDTH) / _LETTER_WIDTH) - 3) for name in styles]
    columns = min(5, int(room // (_KEY_WIDTH + 20 + _LETTER_WIDTH * max(map(len, names), default=0))))
    for index, (name, style) in enumerate(zip(names, styles.values(), strict=True)):
        x, y = _LEFT + index % columns * room / columns, top + index // columns * _KEY_HEIGHT
        yield from key(style, x, y).marks
        yield Text(x + _KEY_WIDTH + 6, y + 14, name)


def _fitted(name: str, letters: int) -> str:
    """Names tend to differ at their ends, so a long one loses its middle."""
    name, half = printable(name), (letters - 1) // 2
    return name if len(name) <= letters else f"{name[:half]}…{name[-half:]}"

"""What is drawn, in pixels from the top left, and the style of each series."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mapbench.model.arrays import Floats
from mapbench.reporting.colours import COLOURS, MORE_COLOURS

Shape = tuple[tuple[float, float], ...]
INK, MUTED, GRID = "#1C2430", "#566070", "#E4E7EC"


def _polygon(corners: int, radii: Sequence[float], turn: float = 0.0) -> Shape:
    angles = (2 * math.pi * (corner / corners + turn) for corner in range(corners))
    return tuple(
        (round(radii[k % len(radii)] * math.sin(a), 1), round(-radii[k % len(radii)] * math.cos(a), 1))
        for k, a in enumerate(angles)
    )


_COLOURS = (*COLOURS, *MORE_COLOURS)
_DASHES = ((), (7, 3), (2, 2.5), (9, 3, 2, 3))
_SHAPES = (
    _polygon(12, [3.8]),
    _polygon(4, [4.7], 1 / 8),
    _polygon(3, [5.2]),
    _polygon(4, [4.9]),
    _polygon(3, [5.2], 1 / 2),
    _polygon(10, [5.6, 2.5]),
    _polygon(8, [5.6, 1.9], 1 / 8),
    _polygon(3, [5.2], 1 / 4),
    _polygon(8, [5.8, 2.0]),
    _polygon(3, [5.2], 3 / 4),
)


class Style(NamedTuple):
    series: int
    colour: str
    dash: tuple[float, ...]
    shape: Shape


def style_of(series: int) -> Style:
    """The first ten differ in both colour and marker, and the first hundred in the pair."""
    lap, place = divmod(series, len(_COLOURS))
    return Style(
        series, _COLOURS[place], _DASHES[series % len(_DASHES)], _SHAPES[(place + lap) % len(_SHAPES)]
    )


class Stroke(NamedTuple):
    points: Floats
    colour: str
    width: float = 1.0
    dash: tuple[float, ...] = ()
    series: int | None = None


class Markers(NamedTuple):
    points: Floats
    style: Style


class Text(NamedTuple):
    """`y` is the baseline."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    heading: bool = False

    @property
    def size(self) -> int:
        return 13 if self.heading else 12


Mark = Stroke | Markers | Text


class Drawing(NamedTuple):
    width: int
    height: int
    marks: list[Mark]

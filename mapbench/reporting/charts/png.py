"""A drawing as PNG. The same drawing gives the same bytes."""

import importlib.util
import io
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mapbench.model.arrays import Floats
from mapbench.reporting.charts.marks import INK, MUTED, Drawing, Markers, Stroke, Text

_ZOOM = 1.5
_OVERSAMPLING = 2
"""Pillow smooths only text, so lines are drawn larger and then reduced."""
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def png(drawing: Drawing) -> bytes:
    zoom = _ZOOM * _OVERSAMPLING
    image = Image.new("RGB", (round(drawing.width * zoom), round(drawing.height * zoom)), "white")
    pen = ImageDraw.Draw(image)
    for mark in drawing.marks:
        if isinstance(mark, Stroke):
            for piece in _dashes(mark):
                pen.line((piece * zoom).ravel().tolist(), mark.colour, round(mark.width * zoom), "curve")
        elif isinstance(mark, Markers):
            for point in mark.points:
                pen.polygon(((point + mark.style.shape) * zoom).ravel().tolist(), mark.style.colour)
    image = image.reduce(_OVERSAMPLING)
    pen = ImageDraw.Draw(image)
    for mark in drawing.marks:
        if isinstance(mark, Text):
            place, font = (round(mark.x * _ZOOM), round(mark.y * _ZOOM)), _font(mark.size, mark.heading)
            pen.text(place, mark.text, INK if mark.heading else MUTED, font, _ANCHORS[mark.anchor])
    packed = io.BytesIO()
    image.save(packed, "png", compress_level=3)
    return packed.getvalue()


def _dashes(stroke: Stroke) -> Iterator[Floats]:
    if not stroke.dash:
        yield stroke.points
        return
    along = np.append(0, np.cumsum(np.hypot(*np.diff(stroke.points, axis=0).T)))
    points = stroke.points @ np.array([1, 1j])
    start, lengths = 0.0, cycle(stroke.dash)
    while start < along[-1]:
        end = start + next(lengths)
        corners = along[along.searchsorted(start, "right") : along.searchsorted(end)]
        yield np.interp([start, *corners, end], along, points).view(float)
        start = end + next(lengths)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """The font that matplotlib ships, found without the cost of importing it."""
    package = importlib.util.find_spec("matplotlib")
    assert package is not None
    path = Path(str(package.origin)).parent / "mpl-data/fonts/ttf" / f"DejaVuSans{'-Bold' * bold}.ttf"
    return ImageFont.truetype(path, 0.95 * size * _ZOOM, layout_engine=ImageFont.Layout.BASIC)

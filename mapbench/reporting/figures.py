"""Figures in one style, drawn on matplotlib's `Figure` with no global state."""

import io
import re
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from mapbench.model.arrays import Ints
from mapbench.reporting.text_tables import printable

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#555555"
MARKERS = "osD^vPX>d<"
_CLASS_COLOURS = ("#A6CEE3", "#FDBF6F", "#B2DF8A", "#CAB2D6", "#FB9A99", "#FFED8A", "#8DD3C7", "#D9B99B")
_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "mapbench"}
"""Publishers refuse the default Type 3 fonts, and the default salt is random."""
_STAMPS = {"png": ["Software"], "pdf": ["Creator", "Producer", "CreationDate"], "svg": ["Creator", "Date"]}


def panels(
    count: int = 1, *, width: float = 9.0, height: float = 3.8, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A row of panels. Sizes are in inches."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(map(plain_frame, figure.subplots(1, count, squeeze=False, **sharing)[0]))


def plain_frame(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def series(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    style: int,
    label: str,
    low: Any = None,
    high: Any = None,
    **line: Any,
) -> None:
    """Measured points in the colour and marker of `style`, with a bar from `low` to `high`."""
    y = np.asarray(y, float)
    bars = None if low is None else np.maximum(0, [y - np.asarray(low), np.asarray(high) - y])
    line.setdefault("marker", MARKERS[style])
    axes.errorbar(
        x, y, bars, label=label, color=COLOURS[style], ms=4, lw=1.4, elinewidth=0.9, capsize=2, **line
    )


def log_ticks(axes: Axes, values: ArrayLike) -> None:
    """A logarithmic x axis that is labelled at these values only."""
    ticks = np.unique(values)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def percent_axis(axes: Axes, linear_below: float | None = None) -> None:
    """Shares as percentages. With `linear_below` the scale is logarithmic above it, and still shows 0."""
    if linear_below is not None:
        top = max(linear_below, *(panel.dataLim.y1 for panel in axes.get_shared_y_axes().get_siblings(axes)))
        axes.set_yscale("symlog", linthresh=linear_below, linscale=0.6)
        axes.set_ylim(-0.2 * linear_below, 1.6 * top)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:,g}%")


def legend_below(figure: Figure, columns: int) -> None:
    """One legend for all panels, with each label once."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), list(entries), loc="outside lower center", ncols=columns, frameon=False)


def cell_classes(axes: Axes, classes: Ints) -> None:
    """A grid's cells coloured by class, with a wall wherever two classes meet. Negative classes are blank."""
    colours = np.ma.masked_where(classes < 0, classes % len(_CLASS_COLOURS))
    axes.pcolormesh(colours, cmap=ListedColormap(_CLASS_COLOURS), vmin=-0.5, vmax=len(_CLASS_COLOURS) - 0.5)
    walls = [[(x, y + 1), (x + 1, y + 1)] for y, x in np.argwhere(classes[1:] != classes[:-1])]
    walls += [[(x + 1, y), (x + 1, y + 1)] for y, x in np.argwhere(classes[:, 1:] != classes[:, :-1])]
    axes.add_collection(LineCollection(walls, colors="#222222", linewidths=0.9, capstyle="projecting"))
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#BBBBBB")


def literal(name: object) -> str:
    """A user's name as a label that is neither read as mathematics nor left out of a legend."""
    return re.sub("^_", "\N{ZERO WIDTH SPACE}_", printable(name).replace("$", r"\$"))


def image(figure: Figure, suffix: str) -> bytes:
    """PNG, PDF or SVG. The same figure gives the same bytes."""
    packed = io.BytesIO()
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(packed, format=suffix, dpi=130, metadata=dict.fromkeys(_STAMPS[suffix]))
    # Each further layout would cost time, and move the panels a little.
    figure.set_layout_engine("none")
    return packed.getvalue()

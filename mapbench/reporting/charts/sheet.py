"""Charts as one matplotlib figure."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from mapbench.reporting import figures
from mapbench.reporting.charts.chart import Chart, Style, legend_of, shortened

_WIDTH, _ROW, _LEGEND_ROW = 10.5, 3.5, 0.22
"""In inches. The layout is fixed, since an automatic one draws everything twice."""
_LETTERS_ACROSS, _LETTERS_OF_A_KEY = 120, 10


def sheet(charts: Sequence[Chart], styles: Mapping[str, Style]) -> Figure:
    """Pairs of charts side by side, above a legend of the series that they show."""
    keys = [
        _line(style, label=figures.literal(shortened(n))) for n, style in legend_of(charts, styles).items()
    ]
    longest = max((len(str(key.get_label())) for key in keys), default=0)
    rows, columns = len(charts) // 2, min(6, _LETTERS_ACROSS // (longest + _LETTERS_OF_A_KEY))
    height = rows * _ROW + (math.ceil(len(keys) / columns) + 1) * _LEGEND_ROW
    figure = Figure(figsize=(_WIDTH, height))
    for index, chart in enumerate(charts):
        bottom = height - (index // 2 + 1) * _ROW + 0.55
        axes = figure.add_axes((0.09 + index % 2 / 2, bottom / height, 0.385, (_ROW - 0.95) / height))
        figures.plain_frame(axes)
        axes.set_title(figures.literal(shortened(chart.title)), fontsize=11, y=1)
        for axis, scale in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
            axis.set_ticks(list(scale.ticks), scale.ticks.values(), fontsize=9)
        axes.set(xlabel=chart.x.label, ylabel=chart.y.label, xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
        if chart.y.rule is not None:
            axes.axhline(chart.y.rule, color=figures.GREY, linewidth=0.8)
        for style, path, markers in (paths := list(chart.paths())):
            axes.add_line(_line(style, *path.T, marker=""))
            axes.add_line(_line(style, *markers.T, linestyle="", zorder=3))
        if not paths:
            axes.text(0.5, 0.55, chart.blank, color=figures.GREY, ha="center")
    figure.legend(handles=keys, loc="lower center", ncols=columns, frameon=False, handlelength=3)
    return figure


def _line(style: Style, x: ArrayLike = (), y: ArrayLike = (), **looks: Any) -> Line2D:
    looks = {"marker": style.marker, "linestyle": (0, style.dash)} | looks
    return Line2D(x, y, color=style.colour, linewidth=1.4, markersize=6, markeredgewidth=0, **looks)

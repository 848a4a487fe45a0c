"""What the figures and tables of the sweeps share."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mapbench.reporting import figures
from mapbench.reporting.figures import COLOURS
from mapbench.reporting.report import Table
from mapbench.reporting.wording import number, percent
from mapbench.studies.intervals import Interval

LINEAR_BELOW = 1e-4
SCALE = f"The error axis is linear below {percent(LINEAR_BELOW)}, so that it shows 0."
_COLUMNS = 3


def panel_grid(count: int, sharey: bool = True) -> tuple[Figure, list[Axes]]:
    """Rows of three panels. Once drawn, call `finish`, or `own_error_axis` on each if not `sharey`."""
    rows, columns = math.ceil(count / _COLUMNS), min(count, _COLUMNS)
    figure = Figure(figsize=(max(7, 3.4 * columns), 1 + 2.9 * rows), layout="constrained")
    places = figure.subplots(rows, columns, squeeze=False, sharey=sharey)
    for axes in places[:, 0]:
        axes.set_ylabel("mean error")
    for axes in places.flat[count:]:
        axes.remove()
    panels = list(map(figures.plain_frame, places.flat[:count]))
    return figure, panels


def finish(figure: Figure, legend_columns: int) -> None:
    figures.percent_axis(figure.axes[0], LINEAR_BELOW)
    if any(axes.get_legend_handles_labels()[0] for axes in figure.axes):
        figures.legend_below(figure, legend_columns)


def own_error_axis(axes: Axes) -> None:
    """Ends just below the panel's data, so that another panel's zeros do not flatten its curves."""
    figures.percent_axis(axes, LINEAR_BELOW)
    if axes.dataLim.y0 > LINEAR_BELOW:
        axes.set_ylim(bottom=axes.dataLim.y0 / 3)


def errors(axes: Axes, points: pd.DataFrame, x: str, style: int, label: str, **line: Any) -> None:
    """Mean errors with their intervals. Styles past the palette repeat it with open markers."""
    line |= {"markerfacecolor": "white"} if style >= len(COLOURS) else {}
    ends = points["low"], points["high"]
    figures.series(axes, points[x], points["mean_error"], style % len(COLOURS), label, *ends, **line)


def guarantee(axes: Axes, points: pd.DataFrame, x: str, style: int, label: str = "") -> None:
    """Only where one is proved: a gap is left at every other point."""
    colour = COLOURS[style % len(COLOURS)]
    if points["guarantee"].notna().any():
        axes.plot(points[x], points["guarantee"], "--_", color=colour, linewidth=1, label=label)


def rate(power: Interval) -> str:
    return "-" if math.isnan(power.mean) else f"{power.mean:.2f} ({power.low:.2f} to {power.high:.2f})"


def error_cell(share: float) -> str:
    return "infeasible" if share == math.inf else percent(share)


def trivial_cells(row: Any) -> dict[str, str]:
    return {
        "Random": error_cell(row.random_error),
        "Constant": error_cell(row.constant_error),
        "Single-site": error_cell(row.single_site_error),
    }


def points_table(points: pd.DataFrame, title: str) -> Table:
    def error(row: Any) -> str:
        if row.least_error < row.mean_error:
            return f"{percent(row.least_error)} to {percent(row.mean_error)}"
        return percent(row.mean_error) + (
            f" ± {percent(row.high - row.mean_error, 2)}" if row.high >= 0 else ""
        )

    cells = pd.DataFrame(
        {
            "Instance": row.instance,
            "φ": f"{row.phi:g}",
            "K": row.K,
            "Runs": row.runs,
            "Mean error": error(row),
            "Guarantee": percent(row.guarantee),
            "Pr[e ∈ B]": number(row.boundary_exact),
            "Measured": number(row.boundary),
            "Largest ball": percent(row.largest_share),
            "Vacuous": row.vacuous + (f" ({row.note})" if row.note else ""),
        }
        for row in points.itertuples()
    )
    note = (
        "Errors are means over the feasible runs. Pr[e ∈ B] is the exact mean over the edges, beside the "
        "measured share. The largest ball is a share of the largest connected component."
    )
    return Table.of(cells, title, note)

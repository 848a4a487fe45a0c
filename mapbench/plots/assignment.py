"""An assignment, drawn in the way that suits its model."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from mapbench.errors import InputError
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.model.display import shown
from mapbench.options import checked
from mapbench.plots import graph_drawing as network
from mapbench.plots.canvas import PLAIN, axes_of, legend_beside, rule
from mapbench.plots.palette import BLANK, label_colours, shared_states
from mapbench.reporting.figures import COLOURS, GREY
from mapbench.result import Result

Kind = Literal["auto", "image", "states", "graph", "line"]
MAX_STATE_ROWS = 60
_MAX_STATE_COLUMNS = 6
_MAX_SLICES = 12


def plot_assignment(
    model: Model,
    assignment: Result | ArrayLike,
    ax: Axes | None = None,
    *,
    positions: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    kind: Kind = "auto",
) -> Axes:
    """A result or labels as an image, a table of states, a graph, or a line of label against variable.

    `positions` is (n, 2), or {variable name: (x, y)}, and draws a graph of any size. Without it,
    "auto" falls back to the line for a graph that is too large to lay out.
    """
    labels = _labels(model, assignment)
    if (kind := checked("kind", kind, Kind)) == "auto":
        kind = "graph" if positions is not None else _suitable_kind(model, labels)
    if kind == "graph":
        ax = network.draw(model, labels, positions, ax)
    elif positions is not None:
        raise InputError(f"positions are for the kind 'graph', not {kind!r}")
    else:
        ax = {"image": _image, "states": _states, "line": _line}[kind](model, labels, ax)
    if isinstance(assignment, Result):
        ax.set_title(
            f"{assignment.solver}: energy {assignment.energy:.8g} ({assignment.status})", size="medium"
        )
    return ax


def _labels(model: Model, assignment: Result | ArrayLike) -> Ints:
    """A label for every variable, with -1 outside a marginal result's query."""
    if not isinstance(model, Model):
        raise InputError(f"plot_assignment needs the Model first, not a {type(model).__name__}")
    if assignment is None or model.num_variables == 0:
        raise InputError("there is no assignment to plot")
    if not isinstance(assignment, Result):
        return model.check_assignment(assignment)
    if assignment.assignment is None:
        raise InputError(f"there is no assignment to plot: the result is {assignment.status}")
    labels = assignment.layout.spread(assignment.assignment)
    model.check_assignment(np.maximum(labels, 0))
    return labels


def _suitable_kind(model: Model, labels: Ints) -> Kind:
    if model.grid_shape:
        return "image" if sum(side > 1 for side in model.grid_shape) > 1 else "line"
    few = np.count_nonzero(labels >= 0) <= MAX_STATE_ROWS
    # States that differ among variables cannot share a legend.
    if few and model.state_names and (model.bayesian or not shared_states(model)):
        return "states"
    if network.can_lay_out(model):
        return "graph"
    return "states" if few else "line"


def _image(model: Model, labels: Ints, ax: Axes | None) -> Axes:
    """A volume is a sheet of evenly spaced slices through its leading axes."""
    if not model.grid_shape:
        raise InputError("the kind 'image' needs a model with a grid_shape")
    shape = list(model.grid_shape) if len(model.grid_shape) == 2 else [s for s in model.grid_shape if s > 1]
    *leading, height, width = [1] * (2 - len(shape)) + shape
    slices = labels.reshape(-1, height, width)
    chosen = np.linspace(0, len(slices) - 1, min(len(slices), _MAX_SLICES)).round().astype(int)
    columns = min(len(chosen), math.ceil(math.sqrt(1.3 * len(chosen) * height / width)))
    ax, gap = axes_of(ax, 4.8), 0.1 * width + 0.1 * height
    scale = label_colours(ax, model, labels, [])
    for i, index in enumerate(chosen):
        left, top = i % columns * (width + gap / 2) - 0.5, i // columns * (height + gap) - 0.5
        extent = (left, left + width, top + height, top)
        # Averaging labels while shrinking the image would invent labels between them.
        ax.imshow(slices[index], interpolation="nearest", origin="upper", extent=extent, **scale)
        if leading:
            place = ", ".join(map(str, np.unravel_index(index, leading)))
            ax.annotate(f"slice {place}", (left, top), (0, 2), textcoords="offset points", size="x-small")
    if leading:
        ax.set(xlim=(-0.5, columns * (width + gap / 2)), ylim=(top + height, -0.5 - gap))
        ax.set_axis_off()
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    return ax


def _states(model: Model, labels: Ints, ax: Axes | None) -> Axes:
    """A row of states for each variable, with its own filled in. A long row shows those around it."""
    variables = np.flatnonzero(labels >= 0).tolist()
    if not 0 < len(variables) <= MAX_STATE_ROWS:
        raise InputError(f"the kind 'states' shows 1 to {MAX_STATE_ROWS} variables, not {len(variables):,}")
    ax = axes_of(ax, 0.9 + 0.28 * len(variables))
    columns = min(_MAX_STATE_COLUMNS, int(model.cardinalities[variables].max()))
    for row, v in enumerate(variables):
        size = int(model.cardinalities[v])
        states = model.state_names[v] if model.state_names else range(size)
        first = max(0, min(labels[v] - columns // 2, size - columns))
        visible = range(first, min(size, first + columns))
        fill = GREY if model.observed[v] >= 0 else COLOURS[0]
        fills = [fill if label == labels[v] else BLANK for label in visible]
        ax.barh(row, 0.96, 0.86, np.arange(len(visible)), color=fills)
        for column, label in enumerate(visible):
            hides_more = label != labels[v] and label in (visible[0], visible[-1]) and 0 < label < size - 1
            text = "…" if hides_more else shown(states[label], 54 // columns)
            colour = "white" if label == labels[v] else GREY
            ax.text(column + 0.48, row, text, ha="center", va="center", size="small", color=colour, **PLAIN)
    names = model.variable_names or range(model.num_variables)
    ax.set_yticks(range(len(variables)), [shown(names[v], 20) for v in variables], **PLAIN)
    ax.set(xticks=[], xlim=(0, columns), ylim=(len(variables) - 0.5, -0.5), frame_on=False)
    ax.tick_params(left=False)
    if (model.observed[variables] >= 0).any():
        legend_beside(ax, [(Patch(color=COLOURS[0]), "inferred"), (Patch(color=GREY), "observed")])
    return ax


def _line(model: Model, labels: Ints, ax: Axes | None) -> Axes:
    ax, variables = axes_of(ax, 3.0), np.flatnonzero(labels >= 0)
    if model.grid_shape and len(variables) == len(labels):
        ax.step(
            variables, labels, where="mid", color=COLOURS[0], lw=1.4, marker="." if len(labels) < 100 else ""
        )
    else:
        ax.plot(variables, labels[variables], ".", color=COLOURS[0], ms=3, rasterized=len(variables) > 5000)
    ax.set(xlabel="variable", ylabel="label", ylim=(-0.5, model.cardinalities.max() - 0.5))
    ax.locator_params(integer=True, min_n_ticks=1)
    if states := shared_states(model):
        ax.set_yticks(range(len(states)), states, **PLAIN)
    rule(ax)
    return ax

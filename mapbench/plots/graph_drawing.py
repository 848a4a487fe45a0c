"""An assignment on its model's graph. A factor of higher order is a small square tied to its variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from mapbench.errors import InputError
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, as_finite
from mapbench.model.display import shown
from mapbench.plots.canvas import PLAIN, axes_of
from mapbench.plots.palette import label_colours, shared_states
from mapbench.reporting.figures import GREY

MAX_LAID_OUT = 400
MAX_EDGES = 50_000
_MAX_NAMED = 40


def can_lay_out(model: Model) -> bool:
    return model.num_variables <= MAX_LAID_OUT and _num_edges(model) <= MAX_EDGES


def draw(model: Model, labels: Ints, positions: Any, ax: Axes | None) -> Axes:
    if positions is None and not can_lay_out(model):
        raise InputError(
            f"a graph is laid out for up to {MAX_LAID_OUT} variables and {MAX_EDGES:,} edges; give positions"
        )
    points = _laid_out(model) if positions is None else _given(model, positions)
    ax = axes_of(ax, 5.2)
    if (edges := _num_edges(model)) <= MAX_EDGES:
        _draw_factors(ax, model, points)
    else:
        ax.text(0, 0, f"{edges:,} edges are not drawn", va="top", size="small", transform=ax.transAxes)
    observed, key = model.observed >= 0, list[tuple[Artist, str]]()
    if observed.any():
        key.append((Line2D([], [], ls="", marker="o", ms=9, mfc="none", mec="black", mew=1.5), "observed"))
    scale, area = label_colours(ax, model, labels, key), min(140, max(1, 16_000 / len(points)))
    (x, y), many = points.T, len(points) > 5000
    ax.scatter(x, y, area, labels, lw=0, zorder=3, rasterized=many, **scale)
    ring: dict[str, Any] = {"fc": "none", "ec": "black", "lw": area**0.5 / 10, "zorder": 4}
    ax.scatter(x[observed], y[observed], 1.9 * area, rasterized=many, **ring)
    if len(points) <= _MAX_NAMED:
        for v, name in enumerate(model.variable_names or range(len(points))):
            text = shown(name, 20)
            if model.state_names and not shared_states(model) and labels[v] >= 0:
                text += f" = {shown(model.state_names[v][labels[v]], 20)}"
            ax.annotate(
                text,
                points[v],
                (0, 10),
                textcoords="offset points",
                ha="center",
                size="small",
                zorder=5,
                **PLAIN,
            )
    ax.set_aspect("equal", "datalim")
    ax.margins(0.08)
    ax.set_axis_off()
    return ax


def _num_edges(model: Model) -> int:
    arities = np.diff(model.scope_start)
    return int(np.count_nonzero(arities == 2) + arities[arities > 2].sum())


def _draw_factors(ax: Axes, model: Model, points: Floats) -> None:
    for _, scopes in model.blocks():
        if scopes.shape[1] < 2:
            continue
        lines = points[scopes]
        if scopes.shape[1] > 2:
            centres = lines.mean(axis=1, keepdims=True)
            ax.scatter(centres[:, 0, 0], centres[:, 0, 1], s=12, marker="s", c=GREY, zorder=2)
            lines = np.stack(np.broadcast_arrays(lines, centres), axis=2).reshape(-1, 2, 2)
        ax.add_collection(LineCollection(list(lines), colors="#AAAAAA", linewidths=0.7, zorder=1))


def _laid_out(model: Model) -> Floats:
    """By Kamada and Kawai's method, which keeps the geometry of a lattice that springs would fold."""
    import networkx as nx
    from scipy.sparse import csgraph

    near = np.zeros((model.num_variables,) * 2)
    for _, scopes in model.blocks():
        near[scopes[:, :, None], scopes[:, None, :]] = 1
    hops = csgraph.shortest_path(near, unweighted=True)
    # Separate parts sit a step further apart than any two joined variables.
    hops = np.minimum(hops, hops[hops < np.inf].max() + 1)
    distances = {v: dict(enumerate(row)) for v, row in enumerate(hops.tolist())}
    return np.array(list(nx.kamada_kawai_layout(nx.empty_graph(len(hops)), distances).values()))


def _given(model: Model, positions: Any) -> Floats:
    if isinstance(positions, Mapping):
        names = model.variable_names or range(model.num_variables)
        for name in names:
            if name not in positions:
                raise InputError(f"positions has no variable {name!r}")
        positions = [positions[name] for name in names]
    points = as_finite(positions, "positions")
    if points.shape != (model.num_variables, 2):
        raise InputError(f"positions must have shape {(model.num_variables, 2)}, not {points.shape}")
    return points

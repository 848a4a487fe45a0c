"""What one run of LOC-ALGO proves: T(v), the boundary, and Lemma 3."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mapbench.errors import InputError
from mapbench.graphs import GraphLike
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_integers, first_true
from mapbench.theory.views import ball_graph, edge_list, pairwise_graph

if TYPE_CHECKING:
    from mapbench.kernels.factor_graph import FactorGraph


class GapBounds(NamedTuple):
    """Upper bounds on a run's energy less the optimum, from the loosest to the tightest."""

    paper: float
    """5·Σ_B range: Lemma 3 as printed."""
    twice_range: float
    """2·Σ_B range."""
    sharpened: float
    """Σ_B of the largest mixed difference, ψ(a,b) + ψ(c,d) - ψ(a,d) - ψ(c,b)."""


def last_steps(graph: GraphLike, centres: ArrayLike, radii: ArrayLike) -> Ints:
    """T(v): the last step, counted from 0, whose ball {w : d(centre, w) < radius} held v; -1 if none did.

    It equals the `last_step` of a recorded run in which no ball was shrunk or infeasible.
    """
    from mapbench.kernels.loc.replay import replayed_last_steps

    adjacency = ball_graph(graph)
    centres, radii = as_integers(centres, "centres", InputError), as_integers(radii, "radii", InputError)
    if centres.ndim != 1 or centres.shape != radii.shape:
        raise InputError(f"centres and radii must be lists of one length, not {centres.shape}, {radii.shape}")
    if (step := first_true((centres < 0) | (centres >= adjacency.num_nodes))) is not None:
        raise InputError(
            f"centre {step} is {centres[step]}, but the nodes are 0 to {adjacency.num_nodes - 1}"
        )
    if (step := first_true(radii < 1)) is not None:
        raise InputError(f"radius {step} is {radii[step]}, but the smallest ball has radius 1")
    return replayed_last_steps(adjacency, centres.astype(np.int64), radii.astype(np.int64))


def boundary(graph: GraphLike, last_step: ArrayLike) -> NDArray[np.bool_]:
    """For each edge, in the graph's own order, whether its ends differ in T."""
    count, ends = edge_list(graph)
    return _splits(_checked_steps(last_step, count), ends)


def gap_bounds(model: Model, last_step: ArrayLike) -> GapBounds:
    """Lemma 3 for the run with this T(v). Each is +inf if a node was missed or a boundary edge forbids.

    A variable without neighbours may be missed, since `loc` starts it at its cheapest label.
    """
    graph = pairwise_graph(model)
    return graph_gap_bounds(graph, _checked_steps(last_step, graph.num_variables))


def graph_gap_bounds(graph: "FactorGraph", last_step: Ints) -> GapBounds:
    """`gap_bounds` for a pairwise factor graph, as solvers hold it. Rounding is not allowed for."""
    from mapbench.kernels.loc.edge_spread import edge_spreads

    if (last_step[graph.scope] < 0).any():
        return GapBounds(math.inf, math.inf, math.inf)
    edges = np.flatnonzero(_splits(last_step, graph.scope.reshape(-1, 2)))
    ranges, mixed = (float(edge_spreads(graph, edges, mixed).sum()) for mixed in (False, True))
    return GapBounds(5 * ranges, 2 * ranges, min(mixed, 2 * ranges))


def _splits(last_step: Ints, ends: Ints) -> NDArray[np.bool_]:
    return last_step[ends[:, 0]] != last_step[ends[:, 1]]


def _checked_steps(last_step: ArrayLike, count: int) -> Ints:
    steps = as_integers(last_step, "last_step", InputError)
    if steps.shape != (count,):
        raise InputError(f"last_step needs one step for each of {count} nodes, not shape {steps.shape}")
    if (node := first_true(steps < -1)) is not None:
        raise InputError(f"last_step[{node}] is {steps[node]}, but steps count from 0, and -1 means never")
    return steps

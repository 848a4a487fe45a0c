"""Exact ball sizes, and the smallest growth constant of a graph."""

import math
import sys
from typing import TYPE_CHECKING

import numpy as np

from mapbench.errors import InputError
from mapbench.graphs.neighbours import GraphLike, adjacency
from mapbench.model.arrays import Floats, Ints
from mapbench.options import checked

if TYPE_CHECKING:
    from mapbench.kernels.structure.adjacency import Adjacency

# Nodes and edges read between returns to Python, where Ctrl-C is noticed.
_SLICE = 10_000_000


def ball_sizes(graph: GraphLike, centre: int) -> Ints:
    """Entry r is |B(centre, r)|, from the empty ball at r = 0 to the centre's whole component.

    `centre` is a node's index. Balls are strict: B(v, r) = {w : d(v, w) < r}.
    """
    from mapbench.kernels.structure.ball_sizes import BallSearch, measure_balls

    graph, centre = adjacency(graph), checked("centre", centre, int)
    if not 0 <= centre < graph.num_nodes:
        raise InputError(f"the centre must be a node from 0 to {graph.num_nodes - 1}, not {centre}")
    search = BallSearch.for_nodes(graph.num_nodes)
    radius, _ = measure_balls(graph, search, centre, sys.maxsize)
    return search.sizes[:radius].astype(np.int64)


def growth_constant(graph: GraphLike, rho: float) -> float:
    """The smallest C with |B(v, r)| <= C·r^rho for every node v and whole r >= 1; 0 with no nodes.

    It is exact. Most balls are ruled out by those around nearby centres, but where nearly every node ties
    for the largest ratio (tori, long strips, expanders) the work is still quadratic.
    """
    rho = checked("rho", rho, float)
    if not 0 <= rho < math.inf:
        raise InputError(f"rho must be finite and at least 0, not {rho}")
    return search_constant(adjacency(graph), rho, math.inf)[0]


def search_constant(graph: "Adjacency", rho: float, budget: float) -> tuple[float, bool]:
    """The largest |B(v, r)| / r^rho found in about `budget` reads, and whether no ball has a larger one."""
    from mapbench.kernels.structure.ball_sizes import BallSearch, Horizons, raise_ratio

    count = graph.num_nodes
    if len(graph.neighbours) == 0:
        return float(count > 0), True
    powers, max_degree = radius_powers(count, rho), np.diff(graph.start).max()
    if max_degree <= 2:
        return _constant_of_paths_and_cycles(graph, powers), True
    search = BallSearch.for_nodes(count)
    horizons = Horizons(
        centres=np.random.default_rng(0).permutation(count).astype(np.int32),
        radius=np.full(count, count, np.int32),
        nearest=np.full(count, count, np.int32),
        powers=powers,
    )
    done, best = 0, 1.0
    while done < count and budget > 0:
        done, best, work = raise_ratio(graph, search, horizons, done, best, int(min(budget, _SLICE)))
        budget -= work
    return best, done == count


def radius_powers(largest: int, rho: float) -> Floats:
    """r^rho for r from 0 to `largest`."""
    with np.errstate(over="ignore"):
        return np.arange(largest + 1.0) ** rho


def _constant_of_paths_and_cycles(graph: "Adjacency", powers: Floats) -> float:
    """Here the largest ball holds 2r - 1 nodes, or the whole of the largest component."""
    from scipy import sparse

    shape = (graph.num_nodes, graph.num_nodes)
    matrix = sparse.csr_array((np.ones(len(graph.neighbours)), graph.neighbours, graph.start), shape)
    largest = np.bincount(sparse.csgraph.connected_components(matrix, directed=False)[1]).max()
    return float((np.minimum(2 * np.arange(1, len(powers)) - 1, largest) / powers[1:]).max())

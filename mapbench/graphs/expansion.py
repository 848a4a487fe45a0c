"""How cheaply a set inside a ball can be cut out of the graph."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mapbench.errors import InputError
from mapbench.graphs.neighbours import GraphLike, adjacency
from mapbench.model.arrays import Floats, Ints, ranges_of
from mapbench.options import checked

if TYPE_CHECKING:
    from mapbench.kernels.structure.adjacency import Adjacency

MAX_VOLUME = 100_000_000
"""The degrees in all balls together."""
_BATCH_VOLUME = 100_000


def local_expansion(graph: GraphLike, radius: int) -> Floats:
    """For each node, the least |∂S| / |S| over the sets S that lie in one ball of this radius with it.

    ∂S is the edges that leave S. It falls as 1/radius on a lattice, and not at all on an expander.
    """
    graph, radius = adjacency(graph), checked("radius", radius, int)
    if radius < 1:
        raise InputError(f"radius must be at least 1, not {radius}")
    # A first pass only counts, so that a refusal comes before any flow.
    for _ in _batches_of_balls(graph, radius):
        pass
    least = np.full(graph.num_nodes, np.inf)
    for balls in _batches_of_balls(graph, radius):
        sizes = [len(ball) for ball in balls]
        nodes, owner = np.concatenate(balls), np.repeat(np.arange(len(balls)), sizes)
        np.minimum.at(least, nodes, _least_ratios(graph, nodes, owner)[owner])
    return least


def _batches_of_balls(graph: "Adjacency", radius: int) -> Iterator[list[Ints]]:
    from mapbench.kernels.structure.regions import collect_ball

    count, degrees = graph.num_nodes, np.diff(graph.start)
    members, seen = np.empty(count + 1, np.int32), np.zeros(count, bool)
    balls, volume, yielded = [], 0, 0
    for centre in range(count):
        balls.append(np.sort(members[: collect_ball(graph, centre, min(radius, count), members, seen)[0]]))
        volume += int(degrees[balls[-1]].sum())
        if volume > MAX_VOLUME:
            raise InputError(f"the balls of radius {radius} hold more than {MAX_VOLUME:,} edge ends in all")
        if volume - yielded >= _BATCH_VOLUME or centre == count - 1:
            yield balls
            balls, yielded = [], volume


def _least_ratios(graph: "Adjacency", nodes: Ints, owner: Ints) -> Floats:
    """Dinkelbach's method, on disjoint copies of the balls at once.

    With p/q a ball's best ratio so far, a minimum cut finds the S that minimises q·|∂S| - p·|S|.
    """
    from scipy import sparse
    from scipy.sparse import csgraph

    count, degrees = len(nodes), np.diff(graph.start)[nodes]
    tails = np.repeat(np.arange(count), degrees)
    slots = ranges_of(graph.start[nodes], degrees)
    keys, wanted = owner * graph.num_nodes + nodes, owner[tails] * graph.num_nodes + graph.neighbours[slots]
    heads = np.minimum(np.searchsorted(keys, wanted), count - 1)
    source, sink = count, count + 1
    heads[keys[heads] != wanted] = sink
    arcs = np.append(tails, np.full(count, source)), np.append(heads, np.arange(count))

    def boundary_and_size(inside: Ints) -> Floats:
        leaving = inside[tails] & ~inside[heads]
        return np.stack(
            [np.bincount(owner, np.bincount(tails, leaving, count)), np.bincount(owner, inside[:count])]
        )

    best = boundary_and_size(np.arange(count + 2) < count)
    while True:
        capacities = np.append(best[1, owner[tails]], best[0, owner])
        network = sparse.csr_array((capacities, arcs), (count + 2, count + 2)).minimum(2**30).astype(np.int32)
        residual = (network - csgraph.maximum_flow(network, source, sink).flow) > 0
        inside = np.zeros(count + 2, bool)
        inside[csgraph.breadth_first_order(residual, source, return_predecessors=False)] = True
        found = boundary_and_size(inside)
        better = found[0] * best[1] < best[0] * found[1]
        if not better.any():
            return np.asarray(best[0] / best[1])
        best[:, better] = found[:, better]

"""Distances from a few nodes of each component. None of them differs by more than 1 along an edge."""

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.support.atomics import atomic_load
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

DEPTH, _MIDDLE, _SIDE, _PROBE = range(4)
"""The columns of `places`. Depth is measured from a far end, and runs on from one component to the next."""


def landmark_places(adjacency: Adjacency, stop: Ints) -> tuple[Ints, int]:
    """Each node's place, and a lower bound on the diameter of every component that has an edge.

    Both are worthless once another thread has set `stop[0]`.
    """
    places = np.full((adjacency.num_nodes, 4), -1, np.int32)
    return places, _locate(adjacency, places, np.empty(len(places), np.int32), stop)


@inlined
def separation(places: Ints, first: int, second: int) -> int:
    """At most the distance between two nodes. On a 2-D grid it is that distance."""
    apart = 0
    for column in range(4):
        apart = max(apart, abs(places[unsigned(first), column] - places[unsigned(second), column]))
    return apart


@kernel
def _measure(
    adjacency: Adjacency, source: int, first: int, places: Ints, column: int, order: Ints, stop: Ints
) -> int:
    """Count distances from `source`, starting at `first`. Returns how many nodes it listed in `order`."""
    order[0], places[source, column] = source, first
    head, count = 0, 1
    while head < count and not atomic_load(stop, 0):
        node = np.uint32(order[head])
        head += 1
        for neighbour in adjacency.neighbours[adjacency.start[node] : adjacency.start[node + 1]]:
            if places[np.uint32(neighbour), unsigned(column)] < 0:
                places[np.uint32(neighbour), unsigned(column)] = places[node, unsigned(column)] + 1
                order[count] = neighbour
                count += 1
    return count


@kernel
def _locate(adjacency: Adjacency, places: Ints, order: Ints, stop: Ints) -> int:
    zero, depth, shortest = signed(0), signed(0), len(places)
    for node in range(len(places)):
        if places[node, _PROBE] >= 0 or atomic_load(stop, 0):
            continue
        size = _measure(adjacency, node, zero, places, signed(_PROBE), order, stop)
        size = _measure(adjacency, signed(order[size - 1]), depth, places, signed(DEPTH), order, stop)
        extent, middle = places[order[size - 1], DEPTH] - depth, signed(order[size // 2])
        size = _measure(adjacency, middle, zero, places, signed(_MIDDLE), order, stop)
        side = middle
        for other in order[:size]:
            side = signed(other) if places[other, DEPTH] == places[middle, DEPTH] else side
        _measure(adjacency, side, zero, places, signed(_SIDE), order, stop)
        depth, shortest = depth + extent + 1, min(shortest, extent) if extent else shortest
    return shortest

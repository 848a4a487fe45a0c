"""Sizes of the strict balls B(v, r) = {w : d(v, w) < r}, by breadth-first search."""

from typing import NamedTuple, Self

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints


class BallSearch(NamedTuple):
    """After a search, B(centre, r) is `queue[: sizes[r]]`."""

    queue: Ints
    """int32 (n + 1,)."""
    sizes: Ints
    """int32 (n + 2,)."""
    seen: Ints
    """uint8 (n,): all zero between searches."""

    @classmethod
    def for_nodes(cls, count: int) -> Self:
        return cls(np.empty(count + 1, np.int32), np.zeros(count + 2, np.int32), np.zeros(count, np.uint8))


class Horizons(NamedTuple):
    """What is left to try in the search for the largest |B(v, r)| / r^rho."""

    centres: Ints
    """int32 (n,): every node, in random order."""
    radius: Ints
    """int32 (n,): no ball around v with a larger radius can beat the best ratio."""
    nearest: Ints
    """int32 (n,): the distance to a centre that has been searched."""
    powers: Floats
    """float64 (n + 1,): r^rho."""


@kernel
def measure_balls(graph: Adjacency, search: BallSearch, centre: int, budget: int) -> tuple[int, int]:
    """Fill `sizes[1 : radius + 1]` until a size repeats or the budget is spent; return radius and work."""
    _begin(search, centre)
    radius, work = 1, 0
    while work < budget and search.sizes[radius] > search.sizes[radius - 1]:
        work += _widen(graph, search, radius)
        radius += 1
    _forget(search, radius)
    return radius, work


@kernel
def raise_ratio(
    graph: Adjacency, search: BallSearch, horizons: Horizons, done: int, best: float, budget: int
) -> tuple[int, float, int]:
    """Try `centres[done:]` until the budget is spent; return the new `done`, the best ratio and the work.

    B(w, r) lies inside B(v, r + d(v, w)), so a search from v also bounds the balls of the nodes around it.
    Each search goes just far enough to do that for the nodes to which it is the nearest so far.
    """
    sizes, work = search.sizes, 0
    while done < len(horizons.centres) and work < budget:
        centre = horizons.centres[done]
        done += 1
        if horizons.radius[centre] <= 1:
            continue
        _begin(search, centre)
        radius, wanted, claimed_layers = 1, 0, 0
        while sizes[radius] > sizes[radius - 1]:
            best = max(best, sizes[radius] / horizons.powers[radius])
            if claimed_layers == radius - 1:
                for index in range(sizes[radius - 1], sizes[radius]):
                    node = search.queue[index]
                    if radius - 1 < horizons.nearest[node]:
                        claimed_layers = radius
                        wanted = max(wanted, horizons.radius[node] + radius - 1)
            if radius >= wanted:
                break
            work += _widen(graph, search, radius)
            radius += 1
        _forget(search, radius)
        for distance in range(claimed_layers):
            for index in range(sizes[distance], sizes[distance + 1]):
                node = search.queue[index]
                if distance < horizons.nearest[node]:
                    horizons.nearest[node] = distance
                    work += _lower_horizon(horizons, node, distance, sizes, radius, best)
    return done, best, work


@inlined
def _lower_horizon(horizons: Horizons, node: int, distance: int, sizes: Ints, known: int, best: float) -> int:
    """Drop the node's largest radii while the ball `distance` wider around the centre is no threat."""
    radius, work = int(horizons.radius[node]), 0
    while radius > 1:
        # Past `known` only if the search ran out of nodes, so the last size stands for all later ones.
        size = sizes[min(radius + distance, known)]
        if size / horizons.powers[radius] > best:
            break
        # The same size bounds every smaller ball: bisect for the largest radius at which it would matter.
        low = 1
        while radius - low > 1:
            middle = (low + radius) // 2
            low, radius = (middle, radius) if size / horizons.powers[middle] > best else (low, middle)
            work += 1
        radius = low
    horizons.radius[node] = radius if distance else 1
    return work


@inlined
def _begin(search: BallSearch, centre: int) -> None:
    search.queue[0], search.sizes[1], search.seen[centre] = centre, 1, 1


@inlined
def _widen(graph: Adjacency, search: BallSearch, radius: int) -> int:
    """From B(centre, radius) to the next ball; returns the nodes and edges read."""
    queue, seen = search.queue, search.seen
    # Unsigned indices spare the test for negative ones, and the loop has no branch to mispredict.
    end, work = np.uint64(search.sizes[radius]), 0
    for index in range(np.uint64(search.sizes[radius - 1]), end):
        node = np.uint32(queue[index])
        first, last = graph.start[node], graph.start[node + np.uint32(1)]
        for slot in range(np.uint64(first), np.uint64(last)):
            other = np.uint32(graph.neighbours[slot])
            queue[end] = other
            end += np.uint64(seen[other] == 0)
            seen[other] = 1
        work += 1 + last - first
    search.sizes[radius + 1] = end
    return work


@inlined
def _forget(search: BallSearch, radius: int) -> None:
    for index in range(search.sizes[radius]):
        search.seen[np.uint32(search.queue[index])] = 0

"""A quick measurement of a graph's growth, from a sample of its balls."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapbench.graphs.growth import radius_powers, search_constant
from mapbench.graphs.neighbours import GraphLike, adjacency
from mapbench.model.arrays import Ints

if TYPE_CHECKING:
    from mapbench.kernels.structure.adjacency import Adjacency

_CENTRES = 32
# Nodes and edges that the sample may read, and then the search for the exact constant.
_SAMPLE_BUDGET = 6_000_000
_EXACT_BUDGET = 30_000_000
# A larger graph would spend that budget on its first few searches.
_EXACT_MAX_SIZE = 1_000_000


class GrowthEstimate(NamedTuple):
    rho: float
    """The growth rate that the sampled balls show, to one decimal."""
    C: float
    """The largest |B(v, r)| / r^rho that was seen."""
    exact: bool
    """Whether C is `growth_constant(graph, rho)`. If not, the true constant may be larger."""


def estimate_growth(graph: GraphLike) -> GrowthEstimate:
    """Fit rho to the largest sampled balls, then look for its constant, all with a bounded amount of search.

    Every finite graph has some constant for every rho. One without geometry shows as a high rho that
    rises with its size. The answer is the same on every call.
    """
    graph = adjacency(graph)
    if len(graph.neighbours) == 0:
        return GrowthEstimate(0.0, float(graph.num_nodes > 0), exact=True)
    largest, trusted_radius = _largest_sampled_balls(graph)
    rho = _fitted_rate(largest[: trusted_radius + 1], graph.num_nodes)
    constant, exact = float((largest[1:] / radius_powers(len(largest) - 1, rho)[1:]).max()), False
    if graph.num_nodes + len(graph.neighbours) <= _EXACT_MAX_SIZE:
        found, exact = search_constant(graph, rho, _EXACT_BUDGET)
        constant = max(constant, found)
    return GrowthEstimate(rho, constant, exact)


def _largest_sampled_balls(graph: "Adjacency") -> tuple[Ints, int]:
    """The largest size seen at each radius, and the radius up to which every sampled ball was measured."""
    from mapbench.kernels.structure.ball_sizes import BallSearch, measure_balls

    degrees = np.diff(graph.start)
    linked = np.flatnonzero(degrees)
    sample = np.random.default_rng(0).choice(linked, min(_CENTRES, len(linked)), replace=False)
    search, largest = BallSearch.for_nodes(graph.num_nodes), np.zeros(graph.num_nodes + 2, np.int32)
    deepest, trusted, spent = 0, len(largest), 0
    for centre in [int(degrees.argmax()), *sample.tolist()]:
        radius, work = measure_balls(graph, search, centre, _SAMPLE_BUDGET // _CENTRES)
        np.maximum(largest[: radius + 1], search.sizes[: radius + 1], out=largest[: radius + 1])
        if search.sizes[radius] > search.sizes[radius - 1]:
            trusted = min(trusted, radius)
        deepest, spent = max(deepest, radius), spent + work
        if spent > _SAMPLE_BUDGET:
            break
    return np.maximum.accumulate(largest[: deepest + 1]), min(trusted, deepest)


def _fitted_rate(sizes: Ints, num_nodes: int) -> float:
    """The slope of ln |B(r)| against ln(r - 1/2), which is straight even for a lattice's small balls."""
    # Balls slow down as they fill their component, and the smallest show the degree more than the dimension.
    filled = len(sizes) > 2 and sizes[-1] == sizes[-2]
    room = (sizes[-1] if filled else num_nodes) / 2
    last = min(max(int(np.searchsorted(sizes, room, side="right")) - 1, 3), int(sizes.argmax()))
    radii = np.unique(np.geomspace(min(int(last**0.5) + 1, last - 1), last, 64).round().astype(int))
    slope = np.polyfit(np.log(radii - 0.5), np.log(sizes[radii]), 1)[0]
    return max(1.0, round(float(slope), 1))

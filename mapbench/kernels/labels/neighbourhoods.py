"""Improve labels by branch and bound on regions that grow from a costly factor."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, factor_cost, table_sizes
from mapbench.kernels.labels.discrepancy_search import search
from mapbench.kernels.labels.region_layout import RegionProblem, gather, subproblem_for
from mapbench.kernels.structure.adjacency import Adjacency, Incidence
from mapbench.kernels.support.jit import kernel, view
from mapbench.kernels.support.random import below, random_state
from mapbench.model.arrays import Ints

_MAX_VARIABLES, _ROOM = 1000, 1 << 18
_LEAST_GAIN = 1e-9
"""Of a region's cost: far above what the search's sums can lose to rounding."""
_GRAIN = 0.01
"""Of a region's cost for each variable."""
_DRAWS, _SUSPECTS = 2, 100
_HUB_DEGREE = 1000
"""A variable with more neighbours joins regions more rarely in proportion, as it costs more."""

WALK = np.dtype(
    [
        (name, np.int64)
        for name in ("discrepancies", "effort", "contest", "began", "until", "gains", "suspect")
    ]
    + [(name, np.float64) for name in ("size", "growth", "shrinkage", "patience", "left", "price", "step")],
    align=True,
)
"""A region of `size` variables gets `effort` for each number of its state: from `began` to `until`, which
is 0 between regions. A gain multiplies the size by `shrinkage` and renews the work `left` to `patience`.
Any other region multiplies it by `growth`."""


class Neighbourhoods(NamedTuple):
    problem: RegionProblem
    adjacency: Adjacency
    walk: np.ndarray
    frontier: Ints
    links: Ints
    """For each variable, how often it is in the frontier."""
    random: Ints


def neighbourhoods_for(
    graph: FactorGraph, incidence: Incidence, adjacency: Adjacency, rng: np.random.Generator
) -> Neighbourhoods:
    """`graph` is from `both_ways`."""
    room = max(_ROOM, 8 * int(graph.cardinalities.max()))
    if graph.num_factors < room:
        whole = 3 * len(graph.unary) + 2 * int(table_sizes(graph) @ np.diff(graph.scope_start))
        room = min(room, whole + 1)
    problem = subproblem_for(graph, incidence, min(graph.num_variables, _MAX_VARIABLES), room)
    frontier, links = np.empty(room, np.int32), np.zeros(graph.num_variables, np.int32)
    return Neighbourhoods(problem, adjacency, np.zeros(1, WALK), frontier, links, random_state(rng))


@view
def _seed(hoods: Neighbourhoods, labels: Ints) -> int:
    """A variable of the next forbidden factor, if one is near, or of the costliest of a few."""
    graph, walk = hoods.problem.graph, hoods.walk[0]
    chosen, highest = 0, -1.0
    for attempt in range(_DRAWS + min(_SUSPECTS, len(graph.weight))):
        if attempt < _DRAWS:
            factor = below(hoods.random, len(graph.weight))
        else:
            factor = walk.suspect = walk.suspect + 1 if walk.suspect + 1 < len(graph.weight) else 0
        cost = factor_cost(graph, factor, labels)
        if cost > highest and (attempt < _DRAWS or cost == np.inf):
            chosen, highest = factor, cost
        if highest == np.inf:
            break
    hoods.problem.status[0].work += 1000
    first = graph.scope_start[chosen]
    return graph.scope[first + below(hoods.random, graph.scope_start[chosen + 1] - first)]


@view
def _grow(hoods: Neighbourhoods, seed: int, size: int) -> None:
    """Add neighbours at random, with a preference for those that have many links into the region."""
    problem, frontier, links, status = hoods.problem, hoods.frontier, hoods.links, hoods.problem.status[0]
    for position in range(status.variables):
        problem.position[problem.variables[position].origin] = -1
    frontier[0], count, waiting = seed, 0, 1
    while waiting and count < size:
        pick = below(hoods.random, waiting)
        for _ in range(hoods.walk[0].contest):
            rival = below(hoods.random, waiting)
            pick = rival if links[frontier[rival]] > links[frontier[pick]] else pick
        variable, waiting = frontier[pick], waiting - 1
        frontier[pick] = frontier[waiting]
        status.work += 20
        degree = hoods.adjacency.start[variable + 1] - hoods.adjacency.start[variable]
        if problem.position[variable] >= 0 or below(hoods.random, degree) >= _HUB_DEGREE:
            links[variable] = 0
        else:
            problem.position[variable], problem.variables[count].origin, links[variable] = count, variable, 0
            count += 1
            for index in range(hoods.adjacency.start[variable], hoods.adjacency.start[variable + 1]):
                neighbour = hoods.adjacency.neighbours[index]
                if problem.position[neighbour] < 0 and waiting < len(frontier):
                    frontier[waiting], waiting = neighbour, waiting + 1
                    links[neighbour] += 1
    for index in range(waiting):
        links[frontier[index]] = 0
    status.variables = count


@view
def _keep_two_labels(problem: RegionProblem, partner: Ints) -> None:
    for position in range(problem.status[0].variables):
        variable = problem.variables[position]
        for label in range(variable.size):
            if label != variable.best and label != partner[variable.origin]:
                problem.state[variable.row + label] = np.inf


@kernel
def improve(hoods: Neighbourhoods, labels: Ints, partner: Ints, budget: int) -> tuple[int, bool]:
    """Return the work done, and whether patience has run out or the regions have outgrown the workspace.

    Unless `partner` is empty, a variable may only keep its label or take its partner's.
    """
    problem, walk, status = hoods.problem, hoods.walk[0], hoods.problem.status[0]
    began, largest = status.work, len(problem.variables) * (1 if len(partner) else 1.1)
    while status.work < began + budget and walk.size <= largest and walk.left > 0:
        if walk.until == 0:
            walk.began = status.work
            _grow(hoods, _seed(hoods, labels), min(int(walk.size), len(problem.variables)))
            cost, price = np.inf, np.inf
            while cost == np.inf:
                cost, price = gather(problem, labels, price), walk.price
            if len(partner) and cost > 0:
                _keep_two_labels(problem, partner)
            status.step = max(walk.step, _LEAST_GAIN * cost)
            status.ceiling, status.discrepancies = cost - status.step, walk.discrepancies
            status.grain = _GRAIN * cost / status.variables
            status.found = False
            walk.until = status.work + (walk.effort * status.length if status.ceiling > 0 else 0)
        if search(problem, min(walk.until, began + budget)) or status.work >= walk.until:
            for position in range(status.variables if status.found else 0):
                labels[problem.variables[position].origin] = problem.variables[position].best
            walk.size = max(2.0, walk.size * walk.shrinkage) if status.found else walk.size * walk.growth
            walk.left = walk.patience if status.found else walk.left - (status.work - walk.began)
            walk.gains, walk.until = walk.gains + status.found, 0
    return status.work - began, walk.size > largest or walk.left <= 0

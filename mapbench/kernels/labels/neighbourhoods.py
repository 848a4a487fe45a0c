"""Improve labels by branch and bound on regions that grow from a costly factor."""

import math
from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, factor_cost
from mapbench.kernels.labels.depth_first import BUSY, FOUND, search
from mapbench.kernels.labels.region_layout import Region, fill, gather, region_for
from mapbench.kernels.labels.workspace import (
    REMOVED,
    Room,
    Workspace,
    padded,
    room_for,
    workspace_for,
)
from mapbench.kernels.structure.adjacency import Adjacency, Incidence
from mapbench.kernels.support.jit import kernel, view
from mapbench.kernels.support.random import below, random_state
from mapbench.model.arrays import Ints

_MAX_VARIABLES, _SLOTS, _STATE, _TRAIL, _TUPLES = 1000, 1 << 14, 1 << 18, 1 << 21, 1 << 17
_TABLE_BYTES = 1 << 25
_LEAST_GAIN = 1e-9
"""Of a region's cost: far above what 64-bit costs lose to rounding."""
_GRAIN = 0.01
"""Of a region's cost for each variable."""
_DRAWS, _SUSPECTS = 2, 100
_HUB_DEGREE = 1000
"""A variable with more neighbours joins regions more rarely in proportion, as it costs more."""

WALK = np.dtype(
    [
        (name, np.int64)
        for name in ("discrepancies", "effort", "contest", "began", "until", "gains", "suspect", "found")
    ]
    + [(name, np.float64) for name in ("size", "growth", "shrinkage", "patience", "left", "price", "step")],
    align=True,
)
"""A region of `size` variables gets `effort` for each label of its state: from `began` to `until`, which
is 0 between regions. A gain multiplies the size by `shrinkage` and renews the work `left` to `patience`.
Any other region multiplies it by `growth`."""


class Neighbourhoods(NamedTuple):
    graph: FactorGraph
    incidence: Incidence
    space: Workspace
    region: Region
    adjacency: Adjacency
    walk: np.ndarray
    frontier: Ints
    links: Ints
    """For each variable, how often it is in the frontier."""
    random: Ints


def neighbourhoods_for(
    graph: FactorGraph, incidence: Incidence, adjacency: Adjacency, kind: Any, rng: np.random.Generator
) -> Neighbourhoods:
    width = padded(int(graph.cardinalities.max()), kind)
    tables = max(_TABLE_BYTES // np.dtype(kind).itemsize, min(4 * width**2, 8 * len(graph.tables)))
    room = Room(_MAX_VARIABLES, _SLOTS, max(_STATE, 8 * width), tables, _TUPLES)
    if graph.num_factors < _SLOTS:
        # A table that the region cuts down to a pair is held twice, and padded.
        whole = room_for(graph, kind)
        room = Room(*map(min, room, whole._replace(tables=whole.tables + width * whole.state)))
    space = workspace_for(room, kind, max(4, min(4 * room.variables, _TRAIL // room.state)))
    space.status["halved"] = space.status["pause_at"] = np.iinfo(np.int64).max
    frontier, links = np.empty(room.state, np.int32), np.zeros(graph.num_variables, np.int32)
    rest = adjacency, np.zeros(1, WALK), frontier, links, random_state(rng)
    return Neighbourhoods(graph, incidence, space, region_for(graph.num_variables, room), *rest)


@view
def _seed(hoods: Neighbourhoods, labels: Ints) -> int:
    """A variable of the next forbidden factor, if one is near, or of the costliest of a few."""
    graph, walk = hoods.graph, hoods.walk[0]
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
    hoods.space.status[0].work += 1000
    first = graph.scope_start[chosen]
    return graph.scope[first + below(hoods.random, graph.scope_start[chosen + 1] - first)]


@view
def _grow(hoods: Neighbourhoods, seed: int, size: int) -> None:
    """Add neighbours at random, with a preference for those that have many links into the region."""
    space, frontier, links, status = hoods.space, hoods.frontier, hoods.links, hoods.space.status[0]
    for position in range(status.variables):
        hoods.region.position[space.variables[position].origin] = -1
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
        if hoods.region.position[variable] >= 0 or below(hoods.random, degree) >= _HUB_DEGREE:
            links[variable] = 0
        else:
            hoods.region.position[variable], space.variables[count].origin, links[variable] = (
                count,
                variable,
                0,
            )
            count += 1
            for index in range(hoods.adjacency.start[variable], hoods.adjacency.start[variable + 1]):
                neighbour = hoods.adjacency.neighbours[index]
                if hoods.region.position[neighbour] < 0 and waiting < len(frontier):
                    frontier[waiting], waiting = neighbour, waiting + 1
                    links[neighbour] += 1
    for index in range(waiting):
        links[frontier[index]] = 0
    status.variables = count


@view
def _keep_two_labels(space: Workspace, partner: Ints) -> None:
    for position in range(space.status[0].variables):
        variable = space.variables[position]
        for label in range(variable.size):
            if label != variable.best and label != partner[variable.origin]:
                space.state[variable.row + label] = REMOVED * space.status[0].cap


@view
def _lay_out(hoods: Neighbourhoods, labels: Ints) -> bool:
    """Whether the region fits and could gain."""
    space, walk, status = hoods.space, hoods.walk[0], hoods.space.status[0]
    cost = price = np.inf
    for attempt in range(2):
        if cost == np.inf:
            price = walk.price if attempt else np.inf
            cost = gather(hoods.graph, hoods.incidence, space, hoods.region, labels, price)
    scale, finest = hoods.region.stock[0].scale, math.ldexp(status.cap / 4, -max(-900, math.frexp(cost)[1]))
    # At another scale every table must be copied again.
    if walk.step:
        scale = min(1.0, finest)
    elif not finest / 4096 <= scale <= finest:
        scale = finest / 64
    is_ready = walk.step < cost < np.inf and fill(hoods.graph, space, hoods.region, price, scale)
    if is_ready:
        # Rounding down must not pass for a gain.
        lost = (status.variables + status.factors) * (scale < 1 or walk.step == 0 or price < np.inf)
        status.step = int(max(walk.step, _LEAST_GAIN * cost) * scale) + lost
        status.wanted, status.discrepancies = int(cost * scale) - status.step, walk.discrepancies
        status.grain = int(_GRAIN * cost * scale / status.variables)
    return is_ready


@kernel
def improve(hoods: Neighbourhoods, labels: Ints, partner: Ints, budget: int) -> tuple[int, bool]:
    """Return the work done, and whether patience has run out or the regions have outgrown the workspace.

    Unless `partner` is empty, a variable may only keep its label or take its partner's.
    """
    space, walk, status = hoods.space, hoods.walk[0], hoods.space.status[0]
    began, largest = status.work, len(space.variables) * (1 if len(partner) else 1.1)
    while status.work < began + budget and walk.size <= largest and walk.left > 0:
        if walk.until == 0:
            walk.began, walk.found = status.work, 0
            _grow(hoods, _seed(hoods, labels), min(int(walk.size), len(space.variables)))
            is_ready = _lay_out(hoods, labels)
            if is_ready and len(partner):
                _keep_two_labels(space, partner)
            walk.until = status.work + is_ready * walk.effort * status.labels
        outcome = search(space, min(walk.until, began + budget)) if status.work < walk.until else BUSY
        walk.found |= outcome == FOUND
        if (outcome != BUSY and outcome != FOUND) or status.work >= walk.until:
            for position in range(status.variables if walk.found else 0):
                labels[space.variables[position].origin] = space.variables[position].best
            walk.size = max(2.0, walk.size * walk.shrinkage) if walk.found else walk.size * walk.growth
            walk.left = walk.patience if walk.found else walk.left - (status.work - walk.began)
            walk.gains, walk.until = walk.gains + walk.found, 0
    return status.work - began, walk.size > largest or walk.left <= 0

"""Who touches whom: the factors of each variable, and the graph that factors induce."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints


class Incidence(NamedTuple):
    """The factors of variable v are `factors[start[v] : start[v + 1]]`, in rising order."""

    start: Ints
    """int64 (n + 1,)."""
    factors: Ints
    """int32."""


class Adjacency(NamedTuple):
    """A simple undirected graph: v's neighbours are `neighbours[start[v] : start[v + 1]]`."""

    start: Ints
    """int64 (n + 1,)."""
    neighbours: Ints
    """int32."""

    @property
    def num_nodes(self) -> int:
        return len(self.start) - 1

    def edges(self) -> Ints:
        """(m, 2): each edge once, its smaller end first."""
        sources = np.repeat(np.arange(self.num_nodes, dtype=np.int32), np.diff(self.start))
        return np.stack([sources, self.neighbours], axis=1)[sources < self.neighbours]


def incidence_of(num_variables: int, scope_start: Ints, scope: Ints) -> Incidence:
    start = np.zeros(num_variables + 2, np.int64)
    factors = np.empty(len(scope), np.int32)
    _sort_by_variable(scope_start, scope, start, factors)
    return Incidence(start[:-1], factors)


def adjacency_of(scope_start: Ints, scope: Ints, incidence: Incidence) -> Adjacency:
    """Two variables are neighbours when a scope holds both."""
    arities = np.diff(scope_start)
    room = int(arities @ arities) - len(scope)
    start, neighbours = np.zeros(len(incidence.start), np.int64), np.empty(room, np.int32)
    _collect_neighbours(scope_start, scope, incidence, start, neighbours, np.full(len(start), -1, np.int32))
    return Adjacency(start, neighbours[: start[-1]])


def adjacency_of_edges(num_nodes: int, edges: Ints) -> Adjacency:
    """From (m, 2) ends, all in range. Loops and repeats are dropped."""
    scope_start, scope = np.arange(0, 2 * len(edges) + 1, 2), np.array(edges, np.int32).ravel()
    return adjacency_of(scope_start, scope, incidence_of(num_nodes, scope_start, scope))


@kernel
def _sort_by_variable(scope_start: Ints, scope: Ints, start: Ints, factors: Ints) -> None:
    # Counts sit two places on, so that filling moves each offset to where it belongs.
    for slot in range(len(scope)):
        start[scope[slot] + 2] += 1
    for index in range(2, len(start)):
        start[index] += start[index - 1]
    for factor in range(len(scope_start) - 1):
        for slot in range(scope_start[factor], scope_start[factor + 1]):
            factors[start[scope[slot] + 1]] = factor
            start[scope[slot] + 1] += 1


@kernel
def _collect_neighbours(
    scope_start: Ints, scope: Ints, incidence: Incidence, start: Ints, neighbours: Ints, seen_by: Ints
) -> None:
    count = 0
    for variable in range(len(start) - 1):
        seen_by[variable] = variable
        for index in range(incidence.start[variable], incidence.start[variable + 1]):
            factor = incidence.factors[index]
            for slot in range(scope_start[factor], scope_start[factor + 1]):
                if seen_by[scope[slot]] != variable:
                    seen_by[scope[slot]] = variable
                    neighbours[count] = scope[slot]
                    count += 1
        start[variable + 1] = count

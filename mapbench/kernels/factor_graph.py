"""The form of a model that solvers work on."""

import math
from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.kernels.support.sums import added, summed
from mapbench.model.arrays import Floats, Ints


class FactorGraph(NamedTuple):
    """A model with its evidence applied, and then every table's minimum taken out.

    The *cost* of labels here is their energy less the model's floor (the constant plus every
    table's minimum). No entry or weight is negative, so sums of costs never cancel and an offset
    in the model costs no precision. Variables keep their indices; an observed one has the single
    label 0. Each factor has two or more variables, all with two or more labels. Scopes may repeat.
    """

    cardinalities: Ints
    """int32 (n,)."""
    unary_start: Ints
    """int64 (n + 1,)."""
    unary: Floats
    """Label a of variable v costs `unary[unary_start[v] + a]`."""
    scope_start: Ints
    """int64 (m + 1,)."""
    scope: Ints
    """int32. When every factor is a pair, `scope.reshape(-1, 2)` is the edge list."""
    table_offset: Ints
    """int64 (m,): where each factor's row-major table starts. Equal offsets mean a shared table."""
    weight: Floats
    """(m,): scales each factor's table; positive wherever the table holds +inf."""
    tables: Floats
    origin: Ints
    """int32 (m,): each factor's index in the model."""

    @property
    def num_variables(self) -> int:
        return len(self.cardinalities)

    @property
    def num_factors(self) -> int:
        return len(self.weight)

    @property
    def is_pairwise(self) -> bool:
        return len(self.scope) == 2 * len(self.weight)

    def trimmed(self, factors: int, entries: int) -> "FactorGraph":
        """For a graph that a kernel filled in: without the room that it left unused."""
        return self._replace(
            scope_start=self.scope_start[: factors + 1],
            scope=self.scope[: self.scope_start[factors]],
            table_offset=self.table_offset[:factors],
            weight=self.weight[:factors],
            tables=self.tables[:entries],
            origin=self.origin[:factors],
        )


def table_sizes(graph: FactorGraph) -> Ints:
    """The number of entries of each factor's table."""
    return np.multiply.reduceat(graph.cardinalities[graph.scope], graph.scope_start[:-1], dtype=np.int64)


def common_divisor(graph: FactorGraph) -> int:
    """Of the finite costs, if unary costs, tables and weights are each whole and below 2^53; else 1."""

    def divisor(values: Floats) -> int | None:
        finite = values[values < np.inf]
        is_whole = finite.max(initial=0) < 2**53 and (finite == np.floor(finite)).all()
        return int(np.gcd.reduce(finite.astype(np.int64))) if is_whole else None

    found = 1
    # A few of each usually show that it is 1.
    for end in (1000, None):
        unary, tables, weights = (
            divisor(values[:end]) for values in (graph.unary, graph.tables, graph.weight)
        )
        if (
            unary is None
            or tables is None
            or weights is None
            or (found := math.gcd(unary, tables * weights)) == 1
        ):
            return 1
    return found or 1


@inlined
def factor_cost(graph: FactorGraph, factor: int, labels: Ints) -> float:
    entry = 0
    for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        variable = graph.scope[slot]
        entry = entry * graph.cardinalities[variable] + labels[variable]
    return graph.weight[factor] * graph.tables[graph.table_offset[factor] + entry]


@inlined
def table_size(graph: FactorGraph, factor: int) -> int:
    size = 1
    for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        size *= graph.cardinalities[graph.scope[slot]]
    return size


@kernel
def total_cost(graph: FactorGraph, labels: Ints) -> float:
    """The cost of int32 `labels`, to an ulp."""
    total = lost = 0.0
    for variable in range(len(graph.cardinalities)):
        total, lost = added(
            total, lost, graph.unary[unsigned(graph.unary_start[variable] + labels[variable])]
        )
    if len(graph.scope) == 2 * len(graph.weight):
        for edge in range(unsigned(len(graph.weight))):
            u, v = unsigned(graph.scope[edge + edge]), unsigned(graph.scope[edge + edge + unsigned(1)])
            entry = graph.table_offset[edge] + labels[u] * graph.cardinalities[v] + labels[v]
            total, lost = added(total, lost, graph.weight[edge] * graph.tables[unsigned(entry)])
        return summed(total, lost)
    for factor in range(len(graph.weight)):
        total, lost = added(total, lost, factor_cost(graph, factor, labels))
    return summed(total, lost)


@kernel
def cheapest_labels(unary_start: Ints, unary: Floats, labels: Ints) -> None:
    """Give each variable the first label with its smallest entry of `unary`."""
    for variable in range(len(labels)):
        first = unary_start[variable]
        best = 0
        for label in range(1, unary_start[variable + 1] - first):
            if unary[first + label] < unary[first + best]:
                best = label
        labels[variable] = best

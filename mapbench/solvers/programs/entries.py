"""Every entry of a graph's tables, sorted by what a program can make of it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.polytope import labels_of_entries

Mask = NDArray[np.bool_]

_PAIRS_PER_COLUMN = 4
"""An allowed entry's column and its terms weigh about as much as this many forbidden pairs in cliques."""


class Entries:
    """Those that cost more than `ceiling` count as forbidden."""

    def __init__(self, graph: FactorGraph, ceiling: float) -> None:
        self.graph, self.sizes = graph, table_sizes(graph)
        self.start, self.is_pair = starts_of(self.sizes), np.diff(graph.scope_start) == 2
        self.costs = graph.tables[ranges_of(graph.table_offset, self.sizes)] * self.spread(graph.weight)
        self.is_forbidden = self.costs > ceiling
        self.is_costly = (self.costs > 0) & ~self.is_forbidden
        self.forbidden, self.costly = self.count(self.is_forbidden), self.count(self.is_costly)

    def spread(self, of_factors: NDArray) -> NDArray:
        return np.repeat(of_factors, self.sizes)

    def count(self, of_entries: Mask) -> Ints:
        return np.add.reduceat(of_entries, self.start[:-1], dtype=np.int64)

    def labels(self, of_entries: Mask) -> tuple[Ints, Ints]:
        """As `labels_of_entries`."""
        places = np.flatnonzero(of_entries)
        factors = np.searchsorted(self.start, places, side="right") - 1
        return labels_of_entries(self.graph, factors, places - self.start[factors])

    def forbidden_pairs(self, of_factors: Mask) -> Ints:
        """(k, 2) labels."""
        return self.labels(self.is_forbidden & self.spread(of_factors & self.is_pair))[1].reshape(-1, 2)

    @cached_property
    def only_forbids(self) -> Mask:
        """The factors that cost nothing where they are met, and are best given by what they forbid."""
        allowed = self.sizes - self.forbidden
        return (self.costly == 0) & (self.forbidden <= np.where(self.is_pair, _PAIRS_PER_COLUMN, 1) * allowed)


def with_factors(graph: FactorGraph, kept: Mask) -> FactorGraph:
    arities = np.diff(graph.scope_start)
    return graph._replace(
        scope_start=starts_of(arities[kept]),
        scope=graph.scope[np.repeat(kept, arities)],
        table_offset=graph.table_offset[kept],
        weight=graph.weight[kept],
        origin=graph.origin[kept],
    )

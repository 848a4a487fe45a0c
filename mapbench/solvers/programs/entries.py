"""Every entry of a graph's tables, sorted by what a program can make of it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.dual_bound import message_starts
from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.polytope import Rows, slots_of_entries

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
        self.message_start = message_starts(graph)
        self.message_labels = ranges_of(graph.unary_start[graph.scope], np.diff(self.message_start))

    def spread(self, of_factors: NDArray) -> NDArray:
        return np.repeat(of_factors, self.sizes)

    def count(self, of_entries: Mask) -> Ints:
        return np.add.reduceat(of_entries, self.start[:-1], dtype=np.int64)

    def messages(self, of_entries: Mask) -> tuple[Ints, Ints]:
        """Starts, and end to end the places among the messages of the labels that make up these entries."""
        places = np.flatnonzero(of_entries)
        factors = np.searchsorted(self.start, places, side="right") - 1
        start, slots, labels = slots_of_entries(self.graph, factors, places - self.start[factors])
        return start, self.message_start[slots] + labels

    def over_labels(self, rows: Rows) -> Rows:
        """Rows whose columns were messages."""
        terms = rows.matrix.indptr, self.message_labels[rows.matrix.indices], rows.matrix.data
        return Rows.of(*terms, len(self.graph.unary), *rows[1:])

    def forbidden_pairs(self, of_factors: Mask) -> Ints:
        """(k, 2) labels."""
        places = self.messages(self.is_forbidden & self.spread(of_factors & self.is_pair))[1]
        return self.message_labels[places].reshape(-1, 2)

    @cached_property
    def is_prohibition(self) -> Mask:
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

"""How large a graph's program is, from its stored tables alone."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Ints, starts_of

_ENTRIES_PER_NONZERO = 16
"""An entry that is only read costs this much less."""


def only_forbids(graph: FactorGraph) -> Ints:
    """Whether each factor costs nothing where it is met."""
    return _counts(graph, (graph.tables > 0) & (graph.tables < np.inf)) == 0


def nonzeros(graph: FactorGraph, compact: bool) -> int:
    """Of the local polytope, or about those of the `compact` form."""
    sizes, arities = table_sizes(graph), np.diff(graph.scope_start)
    terms = sizes * arities + np.add.reduceat(
        graph.cardinalities[graph.scope], graph.scope_start[:-1], dtype=np.int64
    )
    if compact:
        clauses = _counts(graph, graph.tables == np.inf) * arities + sizes // _ENTRIES_PER_NONZERO
        terms = np.where(only_forbids(graph), clauses, terms)
    return len(graph.unary) + int(terms.sum())


def _counts(graph: FactorGraph, of_stored: Ints) -> Ints:
    before = starts_of(of_stored)
    return before[graph.table_offset + table_sizes(graph)] - before[graph.table_offset]

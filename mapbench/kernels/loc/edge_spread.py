"""How much each pairwise table can matter: the quantities in Lemma 3."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints


def edge_spreads(graph: FactorGraph, edges: Ints, mixed: bool) -> Floats:
    """For these factors of a pairwise graph: the largest mixed difference, or else the range.

    A mixed difference is ψ(a,b) + ψ(c,d) - ψ(a,d) - ψ(c,b). Both are +inf for a table that forbids.
    """
    spreads = np.empty(len(edges))
    # FactorViews that share a table come together, so that it is scanned once.
    by_table = np.argsort(graph.table_offset[edges], kind="stable")
    _spreads(graph, edges.astype(np.int64), by_table, mixed, spreads)
    return spreads


@inlined
def _spread(table: Floats, rows: int, columns: int, mixed: bool) -> float:
    low, high = np.inf, 0.0
    for entry in range(rows * columns):
        low, high = min(low, table[entry]), max(high, table[entry])
    if high == np.inf or not mixed:
        return high if high == np.inf else high - low
    # Comparing all pairs of rows of a huge table would take longer than the search did.
    if rows * rows * columns > 1 << 26:
        return 2 * (high - low)
    largest = 0.0
    for row in range(rows):
        for other in range(row):
            first, second = table[row * columns :], table[other * columns :]
            low, high = np.inf, -np.inf
            for column in range(columns):
                difference = first[column] - second[column]
                low, high = min(low, difference), max(high, difference)
            largest = max(largest, high - low)
    return largest


@kernel
def _spreads(graph: FactorGraph, edges: Ints, by_table: Ints, mixed: bool, spreads: Floats) -> None:
    offset, spread = -1, 0.0
    for index in by_table:
        edge = edges[index]
        if graph.table_offset[edge] != offset:
            offset = graph.table_offset[edge]
            rows = graph.cardinalities[graph.scope[2 * edge]]
            columns = graph.cardinalities[graph.scope[2 * edge + 1]]
            spread = _spread(graph.tables[offset:], rows, columns, mixed)
        spreads[index] = graph.weight[edge] * spread

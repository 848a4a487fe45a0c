"""Whether the moves of expansion or swap are submodular on every table."""

from collections.abc import Iterable

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

# Linear tables meet the condition with equality, which rounding can turn either way.
_SLACK = 1 + 1e-9


def first_violation(graph: FactorGraph, swap: bool, budgets: Iterable[int]) -> tuple[int, ...] | None:
    """(edge, α, a, b) with T(a, b) + T(α, α) > T(a, α) + T(α, b) in a pairwise graph; a = b if `swap`.

    None if there is none, or if the budgets ran out first.
    """
    checked = np.zeros(len(graph.tables), np.bool_)
    edge, alpha = 0, 0
    for work in budgets:
        edge, alpha, row, column = _check_tables(graph, swap, checked, edge, alpha, work)
        if row >= 0:
            return edge, alpha, row, column
        if edge == graph.num_factors:
            break
    return None


@inlined
def _violation(table: Floats, rows: int, columns: int, alpha: int, swap: bool) -> tuple[int, int]:
    both = table[alpha * columns + alpha]
    for row in range(min(rows, columns) if swap else rows):
        for column in range(row if swap else 0, row + 1 if swap else columns):
            kept = table[row * columns + column]
            mixed = table[row * columns + alpha] + table[alpha * columns + column]
            # An expansion never starts from a forbidden pair.
            if kept + both > _SLACK * mixed and (swap or kept < np.inf):
                return row, column
    return -1, -1


@kernel
def _check_tables(
    graph: FactorGraph, swap: bool, checked: Ints, edge: int, alpha: int, work: int
) -> tuple[int, int, int, int]:
    while edge < len(graph.weight) and work > 0:
        offset = graph.table_offset[edge]
        work -= 1
        if checked[offset] or graph.weight[edge] == 0:
            edge += 1
            continue
        rows = graph.cardinalities[graph.scope[2 * edge]]
        columns = graph.cardinalities[graph.scope[2 * edge + 1]]
        row, column = _violation(graph.tables[offset:], rows, columns, alpha, swap)
        if row >= 0:
            return edge, alpha, row, column
        work -= rows if swap else rows * columns
        alpha += 1
        if alpha == min(rows, columns):
            checked[offset], alpha = True, 0
    return edge, alpha, -1, -1

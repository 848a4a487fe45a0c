"""The local polytope as a sparse matrix (Wainwright and Jordan 2008).

A column μ_v(a) for each label, laid out as `graph.unary`, then a column μ_f(x) for each entry kept:

    Σ_a μ_v(a) = 1                         a row for each variable,
    Σ_{x: x_v = a} μ_f(x) - μ_v(a) = 0     then rows laid out as messages, which their duals are.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mapbench.model.arrays import Floats, Ints, ranges_of, starts_of

_ENTRIES_AT_ONCE = 1 << 17


class Polytope(NamedTuple):
    matrix: sparse.csc_array
    right_side: Floats
    costs: Floats
    """0 for a label that is ruled out."""
    upper: Floats
    """Each column's upper bound: 1, or 0 for a label that is ruled out."""


def local_polytope(graph: Any, check: Callable[[], None], ceiling: float = sys.float_info.max) -> Polytope:
    """Labels and entries that cost more than `ceiling` are ruled out. `check` may raise to stop.

    `graph` has the arrays of the kernels' `FactorGraph`. Files are written without loading that.
    """
    variables, labels = len(graph.cardinalities), len(graph.unary)
    starts = starts_of(graph.cardinalities[graph.scope])
    allowed = graph.unary <= ceiling
    label_of_row = ranges_of(graph.unary_start[graph.scope], np.diff(starts))
    height = variables + len(label_of_row)
    signs = np.concatenate([np.ones(labels), -np.ones(len(label_of_row))])
    rows = np.concatenate(
        [np.repeat(np.arange(variables), graph.cardinalities), np.arange(variables, height)]
    )
    columns = np.concatenate([np.arange(labels), label_of_row])
    blocks = [sparse.csc_array((signs, (rows, columns)), shape=(height, labels))]
    costs = [np.where(allowed, graph.unary, 0)]

    strides, arities, first_slots = _strides(graph), np.diff(graph.scope_start), graph.scope_start[:-1]
    entry_start = starts_of(strides[first_slots] * graph.cardinalities[graph.scope[first_slots]])
    for first in range(0, entry_start[-1], _ENTRIES_AT_ONCE):
        check()
        entry = np.arange(first, min(first + _ENTRIES_AT_ONCE, entry_start[-1]))
        factor = np.searchsorted(entry_start, entry, side="right") - 1
        entry -= entry_start[factor]
        cost = graph.weight[factor] * graph.tables[graph.table_offset[factor] + entry]
        arity = arities[factor]
        slot = ranges_of(graph.scope_start[factor], arity)
        row = starts[slot] + np.repeat(entry, arity) // strides[slot] % graph.cardinalities[graph.scope[slot]]
        kept = (cost <= ceiling) & np.logical_and.reduceat(allowed[label_of_row[row]], starts_of(arity)[:-1])
        row = variables + row[np.repeat(kept, arity)]
        blocks.append(
            sparse.csc_array((np.ones(len(row)), row, starts_of(arity[kept])), (height, kept.sum()))
        )
        costs.append(cost[kept])

    matrix = sparse.hstack(blocks, format="csc")
    upper = np.ones(matrix.shape[1])
    upper[:labels] = allowed
    return Polytope(matrix, (np.arange(height) < variables).astype(float), np.concatenate(costs), upper)


def _strides(graph: Any) -> Ints:
    """For each slot of a scope, how far a step of its label moves in the table."""
    strides = np.ones(len(graph.scope), np.int64)
    first, slot = graph.scope_start[:-1], graph.scope_start[1:] - 1
    while len(slot):
        strides[slot - 1] = strides[slot] * graph.cardinalities[graph.scope[slot]]
        more = slot - 1 > first
        first, slot = first[more], slot[more] - 1
    return strides

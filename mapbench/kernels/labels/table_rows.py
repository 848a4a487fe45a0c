"""The tables of pairs, with the labels of either variable along their rows."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.rows import Lanes, rowwise
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats


def both_ways(graph: FactorGraph) -> FactorGraph:
    """The same graph, whose tables are followed by the transposes of those of pairs."""
    tables = np.full(2 * len(graph.tables), np.nan)
    tables[: len(graph.tables)] = graph.tables
    doubled = graph._replace(tables=tables)
    _transpose(doubled)
    return doubled


@kernel
def _transpose(graph: FactorGraph) -> None:
    tables: Floats = graph.tables
    for factor in range(len(graph.weight)):
        slot, source = graph.scope_start[factor], graph.table_offset[factor]
        target = source + len(tables) // 2
        if graph.scope_start[factor + 1] == slot + 2 and np.isnan(tables[target]):
            height, width = graph.cardinalities[graph.scope[slot]], graph.cardinalities[graph.scope[slot + 1]]
            for a in range(height):
                for b in range(width):
                    tables[target + b * height + a] = tables[source + a * width + b]


@inlined
def rows_of(graph: FactorGraph, factor: int, variable: int) -> int:
    """Where the table of a pair starts that has a row for each label of `variable`."""
    is_first = graph.scope[graph.scope_start[factor]] == variable
    return graph.table_offset[factor] + (0 if is_first else len(graph.tables) // 2)


@rowwise
def priced(base: Lanes, scale: Lanes, row: Lanes, price: Lanes) -> Lanes:
    return base.plus(scale.times(row).at_most(price))


@rowwise
def swapped(base: Lanes, scale: Lanes, old: Lanes, new: Lanes, price: Lanes) -> Lanes:
    return base.plus(scale.times(new).at_most(price).minus(scale.times(old).at_most(price)))

"""The connected components of a factor graph."""

import numpy as np

from mapbench.kernels.adjacency import adjacency_of, incidence_of
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.regions import sweep_order
from mapbench.model.arrays import Ints, starts_of


def component_of_variables(graph: FactorGraph) -> Ints:
    count = graph.num_variables
    adjacency = adjacency_of(
        graph.scope_start, graph.scope, incidence_of(count, graph.scope_start, graph.scope)
    )
    component = np.full(count, -1, np.int32)
    sweep_order(adjacency, np.empty(count + 1, np.int32), np.zeros(count, bool), component)
    return component


def separated(graph: FactorGraph, chosen: Ints) -> FactorGraph:
    """The graph of the `chosen` variables, which must be whole components."""
    inside, arities = chosen[graph.scope[graph.scope_start[:-1]]], np.diff(graph.scope_start)
    return FactorGraph(
        cardinalities=graph.cardinalities[chosen],
        unary_start=starts_of(graph.cardinalities[chosen]),
        unary=graph.unary[np.repeat(chosen, graph.cardinalities)],
        scope_start=starts_of(arities[inside]),
        scope=(np.cumsum(chosen, dtype=np.int32) - 1)[graph.scope[np.repeat(inside, arities)]],
        table_offset=graph.table_offset[inside],
        weight=graph.weight[inside],
        tables=graph.tables,
        origin=graph.origin[inside],
    )

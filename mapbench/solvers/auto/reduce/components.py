"""The connected components of a problem, which can be solved apart."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.regions import swept
from mapbench.model.arrays import Ints, starts_of
from mapbench.solvers.auto.reduce.subproblem import Subproblem


def lighter_half(problem: Subproblem) -> Ints | None:
    """A mask of the smallest components, with up to half of the variables. None if there is only one."""
    _, component = swept(problem.links.adjacency)
    sizes = np.bincount(component)
    ranked = np.argsort(sizes, kind="stable")
    inside = np.isin(component, ranked[2 * np.cumsum(sizes[ranked]) <= len(component)])
    return inside if inside.any() else None


def without(problem: Subproblem, inside: Ints, labels: Ints, bound: float) -> Subproblem:
    """The rest, once the components `inside` are known to cost `bound` at these `labels`."""

    def lift(rest: Ints) -> Ints:
        lifted = labels.copy()
        lifted[~inside] = rest
        return lifted

    kept = np.repeat(~inside, problem.graph.cardinalities)
    return problem.reduced_to(
        separated(problem.graph, ~inside), bound, np.flatnonzero(~inside), kept, lift, None
    )


def separated(graph: FactorGraph, chosen: Ints) -> FactorGraph:
    """The `chosen` variables, and the factors that lie wholly among them."""
    inside = np.logical_and.reduceat(chosen[graph.scope], graph.scope_start[:-1])
    arities = np.diff(graph.scope_start)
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

"""Depth-first enumeration of every assignment."""

from typing import NamedTuple

from mapbench.kernels.factor_graph import FactorGraph, factor_cost
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints


class Enumeration(NamedTuple):
    free: Ints
    """The variables to enumerate, in rising order."""
    last_variable: Ints
    """Per factor: it is scored once this variable has its label."""
    labels: Ints
    """The variable at the current depth holds the label tried last, and deeper ones hold -1."""
    prefix_cost: Floats
    """Per depth: the cost of the labels above it."""
    best: Ints


@kernel
def enumerate_labels(
    graph: FactorGraph, incidence: Incidence, state: Enumeration, depth: int, best_cost: float, work: int
) -> tuple[int, float]:
    """Go on from `depth`. Returns the new depth, -1 when all is seen, and the cost of `state.best`."""
    while depth >= 0 and work > 0:
        variable = state.free[depth]
        state.labels[variable] += 1
        if state.labels[variable] == graph.cardinalities[variable]:
            state.labels[variable] = -1
            depth -= 1
            continue
        cost = state.prefix_cost[depth] + graph.unary[graph.unary_start[variable] + state.labels[variable]]
        for index in range(incidence.start[variable], incidence.start[variable + 1]):
            if state.last_variable[incidence.factors[index]] == variable:
                cost += factor_cost(graph, incidence.factors[index], state.labels)
        work -= 1 + incidence.start[variable + 1] - incidence.start[variable]
        # No cost is negative, so a prefix that is not cheaper than the best cannot lead to a better one.
        if cost >= best_cost:
            continue
        if depth + 1 < len(state.free):
            depth += 1
            state.prefix_cost[depth] = cost
        else:
            best_cost = cost
            for other in state.free:
                state.best[other] = state.labels[other]
    return depth, best_cost

"""How firmly each variable holds its label."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, factor_cost
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints


@kernel
def change_costs(graph: FactorGraph, incidence: Incidence, labels: Ints, costs: Floats) -> None:
    """For each variable, the least that changing it alone adds to the finite cost of `labels`."""
    for variable in range(len(labels)):
        own, kept, changed = labels[variable], 0.0, np.inf
        for label in range(graph.cardinalities[variable]):
            labels[variable], cost = label, graph.unary[graph.unary_start[variable] + label]
            for factor in incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]:
                cost += factor_cost(graph, signed(factor), labels)
            kept, changed = (cost, changed) if label == own else (kept, min(changed, cost))
        labels[variable], costs[variable] = own, changed - kept

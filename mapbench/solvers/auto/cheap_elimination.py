"""Elimination where it is cheap. Most small or narrow models need nothing else of `auto`, nor its imports."""

import contextlib

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.run import Run

QUICK_OPERATIONS = 4e6
"""Elimination this cheap beats any bound: about ten milliseconds."""
_MOST_VARIABLES = 120_000
"""Beyond this, looking for an order would noticeably delay the first answer."""
_NARROW_BAND = 6


def eliminated(run: Run, plan: Forecast) -> BucketTree:
    tree = BucketTree(run, plan, np.zeros(run.graph.num_variables, np.int32))
    tree.eliminate(MINIMISE)
    return tree


def opening_budget(graph: FactorGraph) -> float:
    """The operations that `eliminated_at_once` allows; 0 where it does not try."""
    if graph.num_variables > _MOST_VARIABLES and graph.num_factors and not _is_banded(graph):
        return 0
    return max(QUICK_OPERATIONS, min(50 * len(graph.unary), 1e8), len(graph.unary) + graph.num_variables)


def _is_banded(graph: FactorGraph) -> bool:
    """Whether every edge joins variables of nearby numbers, as in a chain or strip. That bounds the width."""
    if not graph.is_pairwise:
        return False
    # The first few edges rule out most graphs.
    ends = graph.scope.reshape(-1, 2)
    return all(np.abs(part[:, 0] - part[:, 1]).max() <= _NARROW_BAND for part in (ends[:1000], ends))


def eliminated_at_once(run: Run) -> bool:
    """Solve a model of low width outright, and say whether it was one."""
    graph, budget = run.graph, opening_budget(run.graph)
    with contextlib.suppress(OutOfTime, MemoryError):
        if budget and (plan := cheap_order(run, budget)):
            eliminated(run, plan).prove()
            run.details["steps"] = [{"step": "elimination", "width": plan.width}]
            # A proof names only the variables that have a choice.
            variables = plan.order[graph.cardinalities[plan.order] > 1]
            run.proof = [[{"step": "solve", "variables": variables}]], run.bound
            return True
    return False

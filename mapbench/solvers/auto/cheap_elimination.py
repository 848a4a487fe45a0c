"""Elimination where it is cheap. Most small or narrow models need nothing else of `auto`, nor its imports."""

import contextlib
import math

import numpy as np

from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.exact.orders import Forecast, OrderSearch
from mapbench.solvers.run import OutOfTime, Run

QUICK_OPERATIONS = 4e6
"""Elimination this cheap beats any bound: about ten milliseconds."""
_MOST_VARIABLES = 120_000
"""Beyond this, looking for an order would noticeably delay the first answer."""


def cheap_order(run: Run, budget: float) -> Forecast | None:
    """An elimination order for the run's graph within `budget` operations, if a short search finds one."""
    graph = run.graph
    # A graph of width w has fewer than w edges for each node, and needs at least 2^w operations.
    if len(run.adjacency.neighbours) > 2 * math.log2(budget) * graph.num_variables:
        return None
    search = OrderSearch(run.adjacency, graph.cardinalities)
    restarts = int(budget / (30_000 * max(1, graph.num_variables)))
    plan = search.best(
        run.rng, restarts=min(restarts, 10), give_up_at=budget, out_of_time=lambda: run.out_of_time
    )
    return plan if plan.operations <= budget else None


def eliminated_at_once(run: Run) -> bool:
    """Solve a model of low width outright, and say whether it was one."""
    graph = run.graph
    if graph.num_variables > _MOST_VARIABLES and graph.num_factors:
        return False
    if (
        plan := cheap_order(
            run,
            max(QUICK_OPERATIONS, min(50 * len(graph.unary), 1e8), len(graph.unary) + graph.num_variables),
        )
    ) is None:
        return False
    with contextlib.suppress(OutOfTime):
        tree = BucketTree(run, plan, np.zeros(graph.num_variables, np.int32))
        tree.eliminate(MINIMISE)
        run.offer(tree.decode())
        run.prove_best()
        run.details["steps"] = [{"step": "elimination", "width": plan.width}]
        # A proof names only the variables that have a choice.
        run.proof = (
            [[{"step": "solve", "variables": plan.order[graph.cardinalities[plan.order] > 1]}]],
            run.bound,
        )
    return run.proved

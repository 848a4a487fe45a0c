"""A short search for an elimination order, for methods that have another way to go."""

import math

from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.exact.bucket_tree import tree_bytes
from mapbench.solvers.exact.orders import Forecast, OrderSearch, tree_order
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


def cheap_order(run: Run, budget: float) -> Forecast | None:
    """An elimination order for the run's graph within `budget` operations, if a short search finds one.

    Both the search and the order's tables must fit in memory.
    """
    plan = tree_order(run.graph) or _searched(run, budget)
    return plan if plan and plan.operations <= budget and fits(tree_bytes(run.graph, plan)) else None


def _searched(run: Run, budget: float) -> Forecast | None:
    graph = run.graph
    if not fits(bytes_needed("order", graph)):
        return None
    # A graph of width w has fewer than w edges for each node, and needs at least 2^w operations.
    if len(run.adjacency.neighbours) > 2 * math.log2(budget) * graph.num_variables:
        return None
    search = OrderSearch(run.adjacency, graph.cardinalities)
    restarts = int(budget / (30_000 * max(1, graph.num_variables)))
    return search.best(
        run.rng, restarts=min(restarts, 10), give_up_at=budget, out_of_time=lambda: run.out_of_time
    )

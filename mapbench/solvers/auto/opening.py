"""A cheap elimination or cut. Most small or narrow models need nothing else of `auto`, nor its imports."""

import contextlib
import math

import numpy as np

from mapbench.kernels.elimination.ordering import MIN_SIZE, OrderLimits
from mapbench.kernels.structure.regions import collect_ball
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.auto import tuning
from mapbench.solvers.cuts.binary import plain_form
from mapbench.solvers.cuts.mincut import solve_form
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.orders import OrderSearch
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


def eliminated(
    run: Run, budget: float, largest_bucket: float = math.inf, probed_width: int = 64
) -> BucketTree | None:
    """The run's whole graph, if a short search finds an order within `budget` operations."""
    plan = cheap_order(run, budget) if looks_narrow(run, budget, probed_width) else None
    if plan is None or plan.largest_bucket > largest_bucket:
        return None
    tree = BucketTree(run, plan, np.zeros(run.graph.num_variables, np.int32))
    tree.eliminate(MINIMISE)
    return tree


def opening_budget(run: Run) -> float:
    return max(tuning.QUICK_OPERATIONS, tuning.OPENING_OPERATIONS * len(run.graph.unary))


def cut_at_once(run: Run) -> bool:
    """On a small graph with cycles, a cut takes less than the search for an order."""
    graph = run.graph
    is_small = graph.num_variables <= min(graph.num_factors, tuning.PROBE_NODES)
    if run.wants_proof or not (is_small and (form := plain_form(graph))):
        return False
    solve_form(run, form)
    if run.gap_closed:
        run.details["steps"] = [{"step": "minimum cut"}]
    return run.gap_closed


def eliminated_at_once(run: Run) -> bool:
    """Solve a model of low width outright, and say whether it was one."""
    width = tuning.SURE_WIDTH if run.graph.num_variables > tuning.MOST_GAMBLED else 64
    with contextlib.suppress(OutOfTime, MemoryError):
        if tree := eliminated(run, opening_budget(run), probed_width=width):
            tree.prove()
            run.details["steps"] = [{"step": "elimination", "width": tree.width}]
            # A proof names only the variables that have a choice.
            variables = tree.order[run.graph.cardinalities[tree.order] > 1]
            run.proof = [[{"step": "solve", "variables": variables}]], run.bound
            return True
    return False


def looks_narrow(run: Run, budget: float, width: int = 64) -> bool:
    """Whether a few balls are cheap to eliminate, which costs far less to learn than for the whole graph."""
    graph, count = run.graph, run.graph.num_variables
    is_forest_sized = len(graph.scope) - graph.num_factors < count
    if count <= 2 * tuning.PROBE_NODES or is_forest_sized:
        return True
    # A graph of width w has fewer than w edges for each node.
    if graph.num_factors > math.log2(budget) * count or not fits(bytes_needed("order", graph)):
        return False
    adjacency, members = run.adjacency, np.empty(tuning.PROBE_NODES + 1, np.int32)
    # Hubs go last in any order, where each adds just one to the width.
    is_hub = np.diff(adjacency.start) > tuning.PROBE_NODES
    search = OrderSearch(adjacency, graph.cardinalities)
    for centre in np.flatnonzero(~is_hub)[count // 6 :: count // 3].tolist():
        if not collect_ball(adjacency, centre, tuning.PROBE_RADIUS, members, is_hub)[1]:
            return False
        ball = members[: collect_ball(adjacency, centre, count, members, is_hub)[0]]
        limits = OrderLimits(math.inf, 4 * budget * len(ball) / count, False, 1 << 62, width=width)
        if search.attempt(ball, len(ball), MIN_SIZE, limits) is None:
            return False
    return True

"""Steps that make a subproblem smaller and keep its optimum."""

import math
from functools import partial

import numpy as np

from mapbench.kernels.elimination.ordering import MIN_SIZE, OrderLimits
from mapbench.kernels.normal_form import EXACT_INTEGERS
from mapbench.kernels.reduction.dominance import dominance_for, remove_dominated
from mapbench.kernels.reduction.propagation import dead_labels
from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.cycle_relaxation import suits_cycles
from mapbench.solvers.auto.prove.proof_tree import ProofNode
from mapbench.solvers.auto.reduce.persistence import with_persistent_labels
from mapbench.solvers.auto.reduce.remainder import remainder
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree, tree_bytes
from mapbench.solvers.exact.orders import OrderSearch
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


def simplified(run: Run, problem: Subproblem, node: ProofNode, store: Store) -> Subproblem | None:
    """Every step below, for as long as they keep shrinking the problem. None if nothing is feasible."""
    size = math.inf
    while (feasible := without_forbidden(run, problem, node)) is not None:
        problem = store.shrank("propagation", problem, feasible)
        if not 0 < problem.size <= tuning.STILL_SHRINKING * size:
            return problem
        size = problem.size
        # Without fields the two labels of each spin are alike, so neither can be ruled out.
        if size < 4 * tuning.CHEAP_READ and not problem.is_symmetric:
            problem = store.shrank("dead ends", problem, without_dominated(run, problem, node))
        if suits_cycles(problem.graph) and not problem.is_symmetric:
            problem = store.shrank("roof duality", problem, with_persistent_labels(run, problem, node))
        if problem.graph.num_variables:
            problem = store.shrank("low degrees", problem, without_low_degrees(run, problem, node))
    return None


def without_forbidden(run: Run, problem: Subproblem, node: ProofNode) -> Subproblem | None:
    """Propagate the forbidden entries. None if nothing is feasible."""
    dead, possible = dead_labels(problem.graph, problem.incidence, run.slices())
    alive = np.ones(len(problem.graph.unary), bool)
    alive[dead] = False
    if len(dead):
        node.record(lambda: {"step": "remove", "labels": problem.pairs(dead)})
    if not possible:
        node.settle(math.inf)
        return None
    return problem.keeping(alive) if len(dead) else problem


def without_dominated(run: Run, problem: Subproblem, node: ProofNode) -> Subproblem:
    graph, state = problem.graph, dominance_for(problem.graph)
    # The checker sums exactly, so it can see a difference where the graph's rounded sums tie.
    is_exact = (
        run.integer_costs
        and graph.unary.max(initial=0) < EXACT_INTEGERS
        and graph.tables.max(where=graph.tables < math.inf, initial=0) < EXACT_INTEGERS
    )
    rule = run.integer_costs, 1 + 1e-13 if node.keeps_steps and not is_exact else 1.0
    variable = count = before = 0
    for work in run.slices(1 << 20):
        variable, count = remove_dominated(graph, problem.incidence, state, *rule, variable, count, work)
        if variable == graph.num_variables:
            if count - before <= tuning.WORTHWHILE * (len(graph.unary) - before):
                break
            variable, before = 0, count
    if count <= tuning.WORTHWHILE / 4 * len(graph.unary):
        return problem
    variables, *labels = state.removed[:count].T
    node.record(lambda: {"step": "remove", "labels": np.stack([problem.names[variables], *labels], axis=1)})
    return problem.keeping(state.alive)


def without_low_degrees(
    run: Run, problem: Subproblem, node: ProofNode, bucket: int | None = None
) -> Subproblem:
    """Eliminate the variables whose buckets are small, or of up to `bucket` entries at any width."""
    graph = problem.graph
    if bucket:
        limits = OrderLimits(float(bucket), tuning.TIGHTENED_ENTRIES, False, 1 << 62, postpone=True)
    elif graph.is_pairwise:
        limits = OrderLimits(float(tuning.PAIRWISE_BUCKET), math.inf, False, 1 << 62, postpone=True, width=2)
        if np.count_nonzero(np.diff(problem.incidence.start) <= 2) <= tuning.WORTHWHILE * graph.num_variables:
            return problem
    else:
        limits = OrderLimits(float(tuning.GENERAL_BUCKET), math.inf, False, 1 << 62, postpone=True)
    part = run.part(graph)
    part.links = problem.links
    everything = np.arange(graph.num_variables)
    plan = OrderSearch(part.adjacency, graph.cardinalities).attempt(
        everything, len(everything), MIN_SIZE, limits
    )
    if plan is None or len(plan.order) <= tuning.WORTHWHILE * graph.num_variables:
        return problem
    # The remainder copies the tables, and the messages through arrays of indices.
    if not fits(tree_bytes(graph, plan) + 8 * len(graph.tables) + 32 * plan.message_entries):
        return problem
    stays = np.ones(graph.num_variables, bool)
    stays[plan.order] = False
    tree = BucketTree(part, plan, np.zeros(graph.num_variables, np.int32), followed_by=np.flatnonzero(stays))
    tree.eliminate(MINIMISE)
    smaller, constant = remainder(tree, stays)
    node.record(lambda: {"step": "eliminate", "variables": problem.names[plan.order]})
    kept = np.repeat(stays, graph.cardinalities)
    return problem.reduced_to(
        smaller, constant, np.flatnonzero(stays), kept, partial(_decoded, tree, stays), None
    )


def _decoded(tree: BucketTree, stays: Ints, labels: Ints) -> Ints:
    given = np.zeros(len(stays), np.int32)
    given[stays] = labels
    return tree.decode(labels=given)

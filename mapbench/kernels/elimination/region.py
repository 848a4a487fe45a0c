"""Replace the labels of a region by an exact optimum, given the labels around it."""

import sys
from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, bucket_workspace, entries_of, plan_messages
from mapbench.kernels.elimination.contraction import ContractionScratch, scratch_for
from mapbench.kernels.elimination.gathering import gather
from mapbench.kernels.elimination.ordering import (
    MIN_FILL,
    MIN_SIZE,
    Ordering,
    OrderLimits,
    order_region,
    ordering_workspace,
)
from mapbench.kernels.elimination.passes import UNLIMITED, decode, eliminate, gathered_cost, root_total
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Adjacency, Incidence
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.kernels.support.scalars import boolean, signed
from mapbench.model.arrays import Ints

_EPSILON = sys.float_info.epsilon
_WORTH_MIN_FILL = 2000
"""Bucket entries per variable from which a better order is likely to pay for the search."""


class RegionSolver(NamedTuple):
    graph: FactorGraph
    incidence: Incidence
    adjacency: Adjacency
    limits: OrderLimits
    least_gain: float
    """The share of a region's cost that a move must save, so that rounding cannot pass for a gain."""
    ordering: Ordering
    buckets: Buckets
    scratch: ContractionScratch
    order: Ints
    """The variables of the last region solved."""
    before: Ints
    """Their labels before that, by position."""
    after: Ints


class RegionOutcome(NamedTuple):
    solved: int
    """How many variables were solved for; -1 if the region was too wide and left alone."""
    gain: float
    """The fall in cost: 0 if no label changed, +inf if the old labels were forbidden."""
    feasible: bool
    """Whether the region's optimum is finite."""
    closed: bool
    """Whether no factor reaches out of it, so that its labels are optimal for good."""
    error: float
    """How far rounding can have left it above its optimum."""
    work: int


def region_solver(
    graph: FactorGraph,
    incidence: Incidence,
    adjacency: Adjacency,
    *,
    max_nodes: int,
    bucket_entries: int,
    memory_entries: int,
    shrink: bool,
    integer_costs: bool,
) -> RegionSolver:
    """A workspace for regions of up to `max_nodes` variables whose tables fit `memory_entries`."""
    width = min(bucket_entries, memory_entries).bit_length()
    lists = min(len(adjacency.neighbours), max_nodes**2) + max_nodes * (12 + 8 * width) + 4096
    room = max(memory_entries, int(graph.cardinalities.max(initial=0)) + 1)
    return RegionSolver(
        graph,
        incidence,
        adjacency,
        OrderLimits(float(bucket_entries), float(memory_entries), shrink, UNLIMITED),
        0.0 if integer_costs else 4 * _EPSILON,
        ordering_workspace(graph.num_variables, max_nodes, lists),
        bucket_workspace(graph, max_nodes, room, width),
        scratch_for(graph.cardinalities, max_nodes),
        *(np.empty(max_nodes, np.int32) for _ in range(3)),
    )


@view
def _order(solver: RegionSolver, region: Ints) -> int:
    adjacency, sizes, work = solver.adjacency, solver.graph.cardinalities, solver.ordering
    count, rule = 0, signed(MIN_SIZE)
    for _ in range(2):
        count = order_region(adjacency, sizes, region, len(region), rule, solver.limits, work, solver.order)
        if count >= 0 and (solver.limits.shrink or work.totals[2] < _WORTH_MIN_FILL * count):
            break
        rule = MIN_FILL
    return count


@inlined
def _soften_forbidden(buckets: Buckets, tables: int) -> None:
    """Price a forbidden entry above all finite ones together, so that as few as possible are used."""
    price = 0.0
    for table in range(tables):
        largest = 0.0
        for cost in entries_of(buckets, table):
            largest = max(largest, cost if cost < np.inf else 0.0)
        price += 2 * largest
    for entry in range(buckets.entry_start[tables]):
        buckets.entries[entry] = min(buckets.entries[entry], price if price > 0 else 1.0)


@view
def solve_region_inline(solver: RegionSolver, region: Ints, labels: Ints) -> RegionOutcome:
    """Update `labels` on `region`; a tie leaves them as they are.

    If every labelling of the region is forbidden, it takes one that breaks the fewest factors.
    """
    buckets, scratch = solver.buckets, solver.scratch
    # numba compiles a kernel again for each literal that it is called with.
    zero, by_maximum = signed(0), boolean(False)
    while True:
        count, tables, closed = _order(solver, region), -1, False
        if count >= 0:
            order = solver.order[:count]
            tables, closed = gather(solver.graph, solver.incidence, labels, order, buckets, by_maximum)
        if tables >= 0 and plan_messages(buckets, count, tables):
            break
        if not solver.limits.shrink:
            return RegionOutcome(-1, 0.0, False, False, 0.0, len(region))
        region = region[: (len(region) + 1) // 2]

    feasible, work = True, signed(UNLIMITED)
    for _ in range(2):
        _, _, work = eliminate(buckets, scratch, tables, zero, count, 0.0, by_maximum, zero, work)
        optimum = root_total(buckets, tables, count)
        if optimum < np.inf:
            break
        feasible = False
        _soften_forbidden(buckets, tables)
    for position in range(count):
        variable = solver.order[position]
        solver.before[position] = solver.after[position] = labels[variable]
        work -= 16 * (solver.incidence.start[variable + 1] - solver.incidence.start[variable])
    gain, old = 0.0, gathered_cost(buckets, tables, solver.before)
    enough = old * (1 - solver.least_gain)
    if optimum < enough and decode(buckets, scratch, zero, count, by_maximum, solver.after) > 0:
        new = gathered_cost(buckets, tables, solver.after)
        if new < enough:
            gain = old - new if feasible else np.inf
            for position in range(count):
                labels[solver.order[position]] = solver.after[position]
    error = (2 * tables + 8) * _EPSILON * optimum if feasible else 0.0
    return RegionOutcome(count, gain, feasible, closed, error, UNLIMITED - work + 256 * len(region))


@kernel
def solve_region(solver: RegionSolver, region: Ints, labels: Ints) -> RegionOutcome:
    """For callers in Python. A kernel that called this would have the whole engine optimised twice."""
    return solve_region_inline(solver, region, labels)

"""Cycles of moves until none helps."""

import itertools
import math

import numpy as np

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.cuts.movers import Mover
from mapbench.solvers.run import Run

# Once the cost is this far below the ceiling, the grid that costs are rounded to is made finer.
_REFINEMENT = 2.0**-8


def starting_labels(run: Run, mover: type[Mover]) -> tuple[Ints, float]:
    """Labels that the run has been offered, and their cost: +inf if the moves found nothing feasible."""
    graph = run.graph
    cheapest = run.cheapest_labels()
    run.raise_bound(float(graph.unary[graph.unary_start[:-1] + cheapest].sum()), BoundSource.TABLE_MINIMA)
    labels = cheapest if run.best is None and run.start is None else run.initial_labels()
    # A variable in no factor needs no move.
    np.copyto(labels, cheapest, where=np.bincount(graph.scope, minlength=len(labels)) == 0)
    cost = run.offer(labels)
    if cost == math.inf and graph.num_factors and not run.gap_closed:
        # The same moves on the number of forbidden entries may leave none.
        violations = graph._replace(
            unary=np.isinf(graph.unary) * (graph.num_factors + 1.0),
            weight=np.ones(graph.num_factors),
            tables=np.isinf(graph.tables).astype(np.float64),
        )
        part = run.part(violations, integer_costs=True)
        descend(mover(part, labels), part.offer(labels), None)
        cost = run.offer(labels)
    return labels, cost


def make_cycle(mover: Mover, cost: float, most_moves: int | None = None) -> None:
    """From labels of the finite `cost`. The caller must offer the new ones, also after `OutOfTime`."""
    run, gained = mover.run, 0.0
    run.working = mover.labels
    if cost < _REFINEMENT * mover.ceiling:
        mover.rescale(cost)
    for gain in itertools.islice(mover.cycle(), most_moves):
        gained += gain
        # Far below the ceiling, the gains' rounding could be most of what is left.
        if gain > 0 and cost - gained > _REFINEMENT * mover.ceiling:
            run.note_progress(cost - gained)
        run.pause()
        if run.out_of_time:
            raise OutOfTime


def descend(mover: Mover, cost: float, max_cycles: int | None) -> StopReason:
    """From labels of the finite `cost`, which the mover's run has been offered."""
    run, cycles = mover.run, 0
    while not run.gap_closed:
        if cycles == max_cycles:
            return StopReason.ITERATION_LIMIT
        before, cycles = cost, cycles + 1
        try:
            make_cycle(mover, cost)
        except OutOfTime:
            return StopReason.TIME_LIMIT
        finally:
            cost = run.offer(mover.labels)
            run.details.update(cycles=cycles, cuts=mover.cuts)
        if cost >= before:
            break
    return StopReason.CONVERGED

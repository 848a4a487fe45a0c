"""Cycles of moves until none helps."""

from mapbench.result import StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.cuts.movers import Mover

# Once the cost is this far below the ceiling, the grid that costs are rounded to is made finer.
_REFINEMENT = 2.0**-8


def descend(mover: Mover, cost: float, max_cycles: int | None) -> StopReason:
    """From labels of the finite `cost`, which the mover's run has been offered."""
    run, cycles = mover.run, 0
    run.working = mover.labels
    while not run.gap_closed:
        if cycles == max_cycles:
            return StopReason.ITERATION_LIMIT
        if cost < _REFINEMENT * mover.ceiling:
            mover.rescale(cost)
        before, gained = cost, 0.0
        cycles += 1
        try:
            for gain in mover.cycle():
                gained += gain
                # Far below the ceiling, the gains' rounding could be most of what is left.
                if gain > 0 and before - gained > _REFINEMENT * mover.ceiling:
                    run.note_progress(before - gained)
                if run.out_of_time:
                    return StopReason.TIME_LIMIT
        except OutOfTime:
            return StopReason.TIME_LIMIT
        finally:
            cost = run.offer(mover.labels)
            run.details.update(cycles=cycles, cuts=mover.cuts)
        if cost >= before:
            break
    return StopReason.CONVERGED

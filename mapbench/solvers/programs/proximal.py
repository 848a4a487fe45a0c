"""A relaxation by a first-order method, whose steps each read the matrix a few times."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from mapbench.kernels.relaxation.proximal import FlatRows, ascend
from mapbench.model.arrays import Floats
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.programs.relaxation import Relaxation
from mapbench.solvers.programs.supervision import take_turns
from mapbench.solvers.run import Run

_STEP = 6.0
"""In units of one over a typical cost."""
_FIRST_STEPS, _FEWEST_STEPS, _MOST_STEPS = 8, 128, 1 << 14
_ROUNDING = 8
_VIOLATION = 0.02
"""An iterate that is still moving breaks many cuts by less."""
_PATIENCE = 0.005
"""The bound has stalled when doubling the steps closes less than this share of the gap."""


def proximal_rounds(relaxation: Relaxation) -> Iterator[None]:
    """Each round makes some steps, reports, and swaps idle cuts for violated ones."""
    run, costs, polytope = relaxation.run, relaxation.costs, relaxation.polytope()

    unit = _typical_cost(run, costs) / _STEP
    point, multipliers = np.zeros(len(costs)), np.zeros(len(polytope.lower))
    history = [(0, -math.inf)]
    while (done := history[-1][0]) < _MOST_STEPS and not run.gap_closed:
        matrix, left = polytope.matrix, (steps := _FIRST_STEPS + done // 8)
        terms = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data
        rows = FlatRows(*terms, polytope.lower, polytope.upper)
        with np.errstate(over="ignore"):
            shifted = point - np.where(polytope.allowed > 0, costs / unit, np.inf) - multipliers @ matrix
        for work in run.slices(1 << 18):
            ascend(rows, multipliers, shifted, point, now := min(left, 1 + work // (1 + matrix.nnz)))
            if (left := left - now) == 0:
                break
        else:
            raise OutOfTime
        done += steps
        # Rounding costs as much as many steps.
        rounds = len(history) % _ROUNDING == 0
        bound = max(history[-1][1], relaxation.report(unit * multipliers, point if rounds else None))
        run.details["proximal_steps"] = done
        gained = bound - max(earlier for then, earlier in history if 2 * then <= done)
        gap = run.best_cost - bound if run.best_cost < math.inf else bound
        if done >= _FEWEST_STEPS and not gained > _PATIENCE * abs(gap):
            relaxation.report(unit * multipliers, point)
            return
        history.append((done, bound))
        yield

        is_kept = (multipliers != 0) | (np.arange(len(multipliers)) < relaxation.first_cut)
        relaxation.keep_cuts(is_kept[relaxation.first_cut :])
        added = relaxation.tighten(point, _VIOLATION, partial(take_turns, run))
        if len(added.lower) or not is_kept.all():
            polytope = relaxation.polytope()
            multipliers = np.append(multipliers[is_kept], np.zeros(len(added.lower)))


def _typical_cost(run: Run, costs: Floats) -> float:
    """What the best labels pay for each variable that pays, unless few costs are that high."""
    high = float(np.quantile(costs[costs > 0], 0.95)) if costs.any() else 1.0
    if run.best is None:
        return high
    paying = int(np.count_nonzero(run.graph.unary[run.graph.unary_start[:-1] + run.best]))
    return min(high, run.best_cost / (paying or max(1, run.graph.num_variables))) or high

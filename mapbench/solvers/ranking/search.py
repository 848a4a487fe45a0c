"""Which method ranks a model."""

import math

from mapbench.kernels.structure.sizes import count_entries
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.listing import list_lowest
from mapbench.solvers.ranking.narrow import Minimised, Narrow
from mapbench.solvers.ranking.spread import Spread
from mapbench.solvers.run import Run
from mapbench.status import tolerance

_QUICK_OPERATIONS, _QUICK_PER_ENTRY, _MOST_OPERATIONS = 3e7, 20, 1e10
_OPERATIONS_PER_SECOND = 1e8
_ORDER_SHARE, _ELIMINATION_SHARE = 0.2, 0.4
"""Of the time."""


def affordable_order(run: Run) -> Forecast | None:
    if run.rows is not None:
        return None
    budget = min(_MOST_OPERATIONS, _ELIMINATION_SHARE * _OPERATIONS_PER_SECOND * run.seconds_left)
    return cheap_order(run.part(run.graph, _ORDER_SHARE * run.seconds_left), max(budget, _QUICK_OPERATIONS))


def rank(run: Run, plan: Forecast | None, ranker: Found | Spread) -> StopReason:
    quick = max(_QUICK_OPERATIONS, _QUICK_PER_ENTRY * count_entries(run.graph))
    is_quick = plan is not None and plan.operations <= quick
    if isinstance(ranker, Spread):
        if plan is None:
            return ranker.search(run, None)
        whole, minimised = _minimised(run, plan)
        ranker.sift(whole, minimised)
        del minimised
        return ranker.search(whole.run, whole) if is_quick else ranker.search(run, None)
    if not is_quick:
        with run.clock.paused():
            from mapbench.solvers.ranking.cells import Cells

        # A slow elimination waits for as long as it would take, since `auto` is often far quicker.
        limit, wait = run.time_limit, plan.operations / _OPERATIONS_PER_SECOND if plan else math.inf
        run.time_limit = min(limit, run.clock.seconds + wait)
        try:
            Cells(run, ranker).search()
        except OutOfTime:
            if plan is None:
                raise
        finally:
            run.time_limit = limit
    if plan and not ranker.is_settled_by(ranker.bound):
        list_lowest(ranker, *_minimised(run, plan), is_whole_model=True)
    if ranker.is_settled_by(ranker.bound):
        return StopReason.COMPLETED
    return StopReason.TIME_LIMIT if run.seconds_left < run.clock.seconds else StopReason.CONVERGED


def _minimised(run: Run, plan: Forecast) -> tuple[Narrow, Minimised]:
    """Of the run's model or, where huge costs drown the differences, of the rebalanced one."""
    minimised = (whole := Narrow(run, run, plan)).minimised()
    run.bound_source, cost = BoundSource.EXACT_METHOD, minimised.cost
    if 0 < cost < math.inf:
        error = cost - minimised.bound(0.0) + run.baseline.error(cost, run.integer_costs)
        if error > (0.25 if run.baseline.is_whole else tolerance(cost) / 2):
            with run.clock.paused():
                from mapbench.solvers.exact.rebalancing import rebalanced

            if exact := rebalanced(run):
                precise = exact.run_like(run)
                precise.baseline = precise.baseline._replace(is_whole=run.baseline.is_whole)
                if order := affordable_order(precise):
                    minimised = (whole := Narrow(precise, precise, order)).minimised()
    return whole, minimised

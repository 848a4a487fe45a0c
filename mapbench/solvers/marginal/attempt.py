"""Marginal MAP from its set-up to its stop, however that comes."""

import math
from collections.abc import Callable

from mapbench.kernels.normal_form import NormalForm
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.result import StopReason
from mapbench.runtime.clock import Clock, OutOfTime
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers.attempt import Attempt
from mapbench.solvers.marginal.search import MarginalOptions, MarginalSearch
from mapbench.solvers.start import Budget


def searched(
    model: Model,
    query: Ints,
    budget: Budget,
    options: MarginalOptions,
    progress: Callable[[NormalForm, float, float, float], None] | None,
) -> tuple[MarginalSearch, NormalForm, StopReason]:
    """The search is closed, so no thread that is still winding down changes it."""
    with Clock().running() as clock, ctrl_c_held() as ctrl_c:
        attempt = Attempt(model, clock, budget)
        begun: list[tuple[MarginalSearch, NormalForm]] = []

        def work() -> StopReason:
            run, form = attempt.set_up()
            run.offer(run.initial_labels())
            if progress:
                run.on_progress = lambda *row: progress(form, *row)
            begun.append((search := MarginalSearch(run, query, options), form))
            if form.impossible_factor is not None:
                search.bound = math.inf
                return StopReason.COMPLETED
            try:
                return search.search()
            except OutOfTime:
                return StopReason.TIME_LIMIT

        stop_reason = attempt.stop_reason(lambda: ctrl_c.beside(work, clock), "marginal MAP")
        if begun:
            search, form = begun[0]
        else:
            run, form = attempt.stand_in()
            search = MarginalSearch(run, query, options)
            search.cost, search.is_exact = run.best_cost, not search.hidden.any()
        search.close()
    return search, form, stop_reason

"""Marginal MAP."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.api import DEFAULT_TIME_LIMIT
from mapbench.errors import InputError
from mapbench.inference import require_no_cutoff
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_integers, first_true
from mapbench.model.assignment_layout import Layout
from mapbench.model.evidence import query_of_names
from mapbench.result import Result, StopReason, TraceRow
from mapbench.runtime.clock import Clock, OutOfTime
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers import verdict
from mapbench.solvers.attempt import Attempt
from mapbench.solvers.marginal.search import MarginalOptions, MarginalSearch
from mapbench.solvers.start import Budget, check_model, check_progress
from mapbench.solvers.verdict import Claims
from mapbench.status import ABSOLUTE_GAP


def marginal_map(
    model: Model,
    query: ArrayLike | None = None,
    *,
    query_names: Iterable[Hashable] | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[TraceRow], None] | None = None,
    **options: Any,
) -> Result:
    """The labels of the `query` variables, in its order, that are most probable with all others summed out.

    Give either `query`, as indices, or `query_names`, so that a name is never taken for an index.
    The energy is -ln of that sum. If `details["energy_is_exact"]` is false, the sum was too wide to
    take in full, and the energy is an upper bound on the assignment's true one.
    """
    budget = Budget.of(time_limit, seed, threads)
    settings = MarginalOptions.configure(options, "marginal_map")
    check_progress(progress)
    check_model(model)
    variables = _checked_query(model, query, query_names)
    with Clock().running() as clock, ctrl_c_held() as ctrl_c:
        attempt, begun = Attempt(model, clock, budget), []

        def work() -> StopReason:
            run = attempt.set_up()
            require_no_cutoff(run.model, "marginal_map")
            run.offer(run.initial_labels())
            begun.append(search := MarginalSearch(run, variables, settings))
            if progress:
                search.found.on_progress = lambda *row: progress(
                    verdict.trace_row(search.run, search.found, *row)
                )
            try:
                return search.search() if run.bound < math.inf else StopReason.COMPLETED
            except OutOfTime:
                return StopReason.TIME_LIMIT

        stop_reason = attempt.stop_reason(lambda: ctrl_c.beside(work, clock), "marginal MAP")
        if not begun:
            begun.append(search := MarginalSearch(run := attempt.stand_in(), variables, settings))
            search.found.keep(run.initial_labels(), run.best_cost)
        return _concluded(begun[0], variables, budget.seed, stop_reason)


def _concluded(search: MarginalSearch, query: Ints, seed: int, stop_reason: StopReason) -> Result:
    search.found.close()
    run, found, model = search.run, search.found, search.run.model
    labels = np.maximum(search.labels, model.observed, dtype=np.int64)
    cost, allowed, is_exact = found.best_cost, search.allowed_gap(), search.is_exact
    total = highest = model.exact_total(labels) if found.best is not None else math.inf
    if not search.hidden.any():
        is_exact = True
    elif cost < math.inf:
        error = search.rounding(cost) if search.error is None else search.error
        error += run.baseline.error(abs(cost) + search.log_terms, False)
        total = run.baseline.floor + Fraction(cost)
        highest, is_exact = total + Fraction(error), is_exact and error <= ABSOLUTE_GAP
    bound = run.energy_bound(found.bound, found.first_bound)
    claims = Claims(labels[query], total if is_exact else highest, highest, bound, allowed)
    run.details |= {"query": query, "energy_is_exact": is_exact}
    result = verdict.result_of(run, found, claims, "marginal-map", seed, stop_reason)
    return dataclasses.replace(result, layout=Layout.of(run.source, query))


def _checked_query(model: Model, query: ArrayLike | None, names: Iterable[Hashable] | None) -> Ints:
    if query is None and names is not None:
        query = query_of_names(model, names)
    elif query is None or names is not None:
        raise InputError("marginal_map needs either query, as indices, or query_names")
    try:
        variables = as_integers(query, "the query", InputError).astype(np.int64)
    except InputError as error:
        raise InputError(f"{error}; query_names takes names") from None
    if variables.ndim != 1:
        raise InputError("the query must be a list of variable indices")
    if (index := first_true((variables < 0) | (variables >= model.num_variables))) is not None:
        last = model.num_variables - 1
        raise InputError(f"the query names variable {variables[index]}, but the variables are 0 to {last}")
    if (variable := first_true(np.bincount(variables) > 1)) is not None:
        raise InputError(f"the query names variable {variable} twice")
    return variables

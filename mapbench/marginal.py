"""Marginal MAP."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.api import DEFAULT_TIME_LIMIT
from mapbench.errors import InputError
from mapbench.inference import require_no_cutoff
from mapbench.kernels.normal_form import NormalForm
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_integers, first_true
from mapbench.model.assignment_layout import Layout
from mapbench.model.evidence import query_of_names
from mapbench.result import BoundSource, Result, Status, TraceRow
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers.marginal.attempt import searched
from mapbench.solvers.marginal.search import MarginalOptions
from mapbench.solvers.run import RELATIVE_GAP
from mapbench.solvers.start import Budget, check_model, check_progress


@ctrl_c_held()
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
    budget, settings = (
        Budget.of(time_limit, seed, threads),
        MarginalOptions.configure(options, "marginal_map"),
    )
    check_progress(progress)
    check_model(model)
    variables = _checked_query(model, query, query_names)
    require_no_cutoff(model, "marginal_map")
    report = (lambda *row: progress(_row(*row))) if progress else None
    search, form, stop_reason = searched(model, variables, budget, settings, report)
    run, clock = search.run, search.run.clock
    seconds, energy, bound = _row(form, clock.seconds, search.cost, search.bound)

    assignment, bound, tolerance = None, min(bound, energy), 0.0
    if energy < math.inf:
        assignment = np.maximum(search.labels, model.observed, dtype=np.int64)[variables]
        ulps = 4 * sys.float_info.epsilon * form.floor_magnitude + 2 * search.rounding(search.cost)
        tolerance = RELATIVE_GAP * max(1, abs(energy)) + ulps
        status = Status.OPTIMAL if energy - bound <= tolerance else Status.FEASIBLE
    else:
        status = Status.INFEASIBLE if bound == math.inf else Status.UNKNOWN
    rows = (_row(form, *row) for row in search.trace)
    trace = [TraceRow(row.seconds, max(row.energy, energy), min(row.lower_bound, bound)) for row in rows]
    return Result(
        assignment=assignment,
        energy=energy,
        lower_bound=bound,
        tolerance=tolerance,
        status=status,
        stop_reason=stop_reason,
        bound_source=BoundSource.EXACT_METHOD,
        solver="marginal-map",
        seed=budget.seed,
        seconds=seconds,
        compile_seconds=clock.compile_seconds,
        trace=(*trace, TraceRow(seconds, energy, bound)),
        details=run.details | {"query": variables, "energy_is_exact": search.is_exact},
        layout=Layout.of(model, variables),
    )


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


def _row(form: NormalForm, seconds: float, cost: float, bound: float) -> TraceRow:
    ulps = 2 * sys.float_info.epsilon * (form.floor_magnitude + abs(bound)) if bound < math.inf else 0.0
    return TraceRow(seconds, form.floor + cost, form.floor + bound - ulps)

"""The calls that solve a model."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.model import Model
from mapbench.options import checked
from mapbench.result import BoundSource, Result, StopReason, TraceRow
from mapbench.solvers import registry, verdict
from mapbench.solvers.base import Solver
from mapbench.solvers.clock import Clock
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, check_progress, start_run

DEFAULT_TIME_LIMIT = 60.0


def solver(name: str, **options: Any) -> Solver:
    """A configured solver, to pass to `solve` as often as wanted."""
    return registry.configured(name, options)


def solve(
    model: Model,
    solver: str | Solver = registry.DEFAULT_SOLVER,
    *,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    seed: int = 0,
    threads: int | None = None,
    start: ArrayLike | None = None,
    certificate: bool = False,
    progress: Callable[[TraceRow], None] | None = None,
    **options: Any,
) -> Result:
    """Find a low-energy assignment and a lower bound. A time-out or Ctrl-C returns the best so far.

    `start` is a warm start, and the result is never worse; evidence overrides its labels.
    `certificate` keeps working, whatever the solver, until the proof can be checked or the time is up.
    `progress` is called as the energy or the bound improves. Other keywords are the solver's options.
    """
    if isinstance(solver, Solver):
        method = (
            type(solver).configure(dataclasses.asdict(solver) | options, solver.name) if options else solver
        )
    else:
        method = registry.configured(solver, options)
    budget = Budget.of(time_limit, seed, threads)
    check_progress(progress)
    with Clock().running() as clock:
        run, form = start_run(model, clock, budget)
        run.wants_proof = checked("certificate", certificate, bool)
        if progress:
            run.on_progress = lambda *row: progress(verdict.trace_row(model, form, *row))
        if start is not None:
            run.start = np.where(model.observed < 0, model.check_assignment(start), 0).astype(np.int32)
        if form.impossible_factor is None:
            stop_reason = _search(method, run)
        else:
            run.raise_bound(math.inf, BoundSource.TABLE_MINIMA)
            stop_reason = StopReason.COMPLETED
        return verdict.conclude(run, form, method.name, budget.seed, stop_reason)


def _search(method: Solver, run: Run) -> StopReason:
    if run.start is not None:
        run.offer(run.start)
    try:
        stop_reason = method.search(run)
        if run.wants_proof and run.proof is None:
            registry.configured("auto", {"search_too": False}).search(run)
    except KeyboardInterrupt:
        stop_reason = StopReason.INTERRUPTED
    if run.best is None and run.bound < math.inf:
        # A run that was cut short still owes the user an answer, if an obvious one is feasible.
        run.offer(run.initial_labels())
    return stop_reason

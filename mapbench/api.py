"""The calls that solve a model."""

import contextlib
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mapbench.certificates.fingerprint import fingerprint
from mapbench.model import Model
from mapbench.model.evidence import Assignment
from mapbench.options import checked
from mapbench.result import Result, StopReason, TraceRow
from mapbench.runtime.clock import Clock
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers import registry, verdict
from mapbench.solvers.attempt import Attempt
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, check_model, check_progress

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
    start: Assignment | None = None,
    certificate: bool = False,
    progress: Callable[[TraceRow], None] | None = None,
    **options: Any,
) -> Result:
    """Find a low-energy assignment and a lower bound. A time-out or Ctrl-C returns the best so far.

    `start` is a warm start, and the result is never worse; evidence overrides its labels.
    `certificate` keeps working, whatever the solver, until the proof can be checked or the time is up.
    `progress` is called as the energy or the bound improves, on the thread that does the work.
    Other keywords are the solver's options.
    """
    method = registry.configured(solver, options)
    budget = Budget.of(time_limit, seed, threads)
    check_progress(progress)
    check_model(model)
    wants_proof, labels = checked("certificate", certificate, bool), None
    if start is not None:
        labels = np.where(model.observed < 0, model.check_assignment(start), 0).astype(np.int32)
    is_ours = method.is_ours()

    with Clock().running() as clock, ctrl_c_held() as ctrl_c:
        attempt = Attempt(model, clock, budget, labels)

        def set_up() -> tuple[Run, Run]:
            """The solver's run, and the one for the result. They differ if only the proof wants tables."""
            own = run = attempt.set_up(method)
            if wants_proof and run.rows and method.name != "auto":
                run = attempt.set_up(registry.configured("auto", {}))
            if wants_proof:
                own.wants_proof, run.wants_proof, run.fingerprint = True, True, fingerprint(model)
            if progress:
                run.on_progress = lambda *row: progress(verdict.trace_row(run, run, *row))
            return own, run

        def search() -> StopReason:
            if is_ours:
                is_brief = _is_brief(method, model) and not (wants_proof or progress)
                return (ctrl_c.briefly if is_brief else ctrl_c.beside)(
                    lambda: _search(method, *set_up()), clock
                )
            runs = ctrl_c.beside(set_up, clock)
            return ctrl_c.in_place(lambda: _search(method, *runs), clock)

        stop_reason = attempt.stop_reason(search, method.name, is_ours)
        # An outside solver gets no credit for our fallback, and is not timed while we score its answer.
        if attempt.started and not method.is_outside:
            _offer_what_is_left(attempt.started)
        run = attempt.started or attempt.stand_in()
        run.wants_proof = wants_proof
        with clock.paused() if method.is_outside else contextlib.nullcontext():
            result = verdict.conclude(run, method.name, budget.seed, stop_reason)
    # A caller's loop must learn of a Ctrl-C even if it came too late to matter.
    return dataclasses.replace(result, stop_reason=StopReason.INTERRUPTED) if ctrl_c.pressed else result


def _is_brief(method: Solver, model: Model) -> bool:
    """Whether the solve may well take less time than starting a thread for it."""
    is_small = model.num_variables + len(model.scope_variables) < 5000 and len(model.table_entries) < 100_000
    return is_small and not model.constraints and method.name in ("auto", "elimination", "mincut")


def _search(method: Solver, own: Run, run: Run) -> StopReason:
    if run.bound == math.inf:
        return StopReason.COMPLETED
    if run.start is not None:
        run.offer(run.start)
    if run.clock.interrupted:
        return StopReason.INTERRUPTED
    stop_reason = method.search(run) if own is run else _search_linked(method, own, run)
    run.working = None
    is_proved = method.name == "auto" or (run.proof is not None and run.closes_gap(run.proof[1]))
    if run.wants_proof and not (is_proved or run.clock.interrupted):
        registry.configured("auto", {"search_too": False}).search(run)
    if run.rows is None and verdict.is_beyond_floats(run):
        with run.clock.paused():
            from mapbench.solvers.exact.rebalancing import settle_exactly
        settle_exactly(run, takes_labels=not method.is_outside)
    return stop_reason


def _search_linked(method: Solver, own: Run, run: Run) -> StopReason:
    from mapbench.solvers.rows.link import Link

    link, own.details = Link(own, run, run.offer, run.raise_bound), run.details
    link.take_in()
    try:
        return method.search(own)
    finally:
        link.adopt_proof()


def _offer_what_is_left(run: Run) -> None:
    if (working := run.working) is not None:
        run.offer(working)
    if run.best is None and run.bound < math.inf:
        # A run that was cut short still owes the user an answer, if an obvious one is feasible.
        run.offer(run.initial_labels())

"""The cases of a batch go to a cut, to elimination in lanes and to plain solves, until settled."""

import logging
import math
import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.api import DEFAULT_TIME_LIMIT
from mapbench.errors import InputError, UnsupportedModelError
from mapbench.kernels.cases.kept_cut import cut_cases
from mapbench.kernels.cases.programs import eliminate_cases
from mapbench.kernels.cases.scoring import INFEASIBLE, OPEN, STATUSES
from mapbench.kernels.support.lanes import DOUBLE_LANES
from mapbench.loops.answers import Batch
from mapbench.loops.cases import CaseSet, Tables
from mapbench.loops.evidence import OtherColumns, observed_rows
from mapbench.loops.plans import Plan, lanes_for, ledger_for, open_answers
from mapbench.loops.template import changed, writable_source
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.model.assignment_layout import Layout
from mapbench.result import Status, StopReason
from mapbench.runtime.clock import Clock
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.runtime.thread import NoThreadError, StoppableThread
from mapbench.solvers import registry
from mapbench.solvers.base import Solver
from mapbench.solvers.start import Budget, available_cores, check_model

Progress = Callable[[int, int], object]
Worker = Callable[[Ints], object]

_CHUNK_OPERATIONS = 1e6
"""In one call of a kernel: far more than the call costs, and far less than anyone would wait."""
_CUT_OPERATIONS = 50
"""What a factor of a cut costs, in operations of a lane."""
_MOST_CUT_FACTORS, _MOST_CUT_WORK = 100_000, 30_000_000
"""A longer cut needs the time limit of a plain solve, whose fixed cost it does not notice."""
_OPERATIONS_PER_CASE, _MOST_SHARING, _MOST_SHARING_EVIDENCE = 1e5, 160, 10
"""A program may be so long for each case that shares it. Evidence shortens only a plain elimination."""
_THREADED_SECONDS = 1e-3
"""Shorter solves are mostly Python, and threads would only wait for one another."""
_QUIET_SECONDS, _PROGRESS_SECONDS = 2.0, 0.2


def solve_batch(
    model: Model,
    solver: str | Solver = registry.DEFAULT_SOLVER,
    *,
    unary: ArrayLike | None = None,
    tables: Tables | None = None,
    weights: ArrayLike | None = None,
    evidence: Any = None,
    id_column: Hashable | None = None,
    skip_columns: Sequence[Hashable] = (),
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | bool = True,
    **options: Any,
) -> Batch:
    """Solve B cases of one structure, each as `solve` would. Ctrl-C returns the finished ones.

    `unary` (B, n, L) takes the place of the model's unary costs. For its m factors of two or more variables,
    so do `weights` (B, m), and `tables` (B, L, L) or (B, m, L, L); or give {factor: its B tables}.
    `evidence` adds to the model's: a DataFrame, a CSV file or a list of dicts by name, or labels (B, n)
    with -1 for a gap. `id_column` tells the cases apart, and `skip_columns` are no evidence either.
    `time_limit` is for each case. `progress(done, total)` is called now and then, from a worker thread;
    by default a long batch shows a line on a terminal or in a notebook.
    """
    check_model(model)
    method, budget = registry.configured(solver, options), Budget.of(time_limit, seed, threads)
    if not (callable(progress) or isinstance(progress, bool | None)):
        raise InputError(f"progress must be true, false or a function of (done, total), not {progress!r}")
    others = OtherColumns(id_column, [skip_columns] if isinstance(skip_columns, str) else list(skip_columns))
    observed, ids = (None, None) if evidence is None else observed_rows(model, evidence, others)
    cases = CaseSet(model, unary, tables, weights, observed)
    with Clock(leads=True).running() as clock, ctrl_c_held() as ctrl_c:
        line = _ProgressLine(clock) if progress is True else None
        job = _Job(cases, method, budget, clock, line or progress or None)  # type: ignore[arg-type]
        try:
            with suppress(KeyboardInterrupt):
                # A solver that is not ours may need the caller's thread.
                (ctrl_c.beside if method.is_ours() else ctrl_c.in_place)(job.run, clock)
        finally:
            if line:
                line.clear()
        return job.batch(Layout.of(model), ids, ctrl_c.pressed or clock.interrupted)


class _Job:
    def __init__(
        self, cases: CaseSet, method: Solver, budget: Budget, clock: Clock, progress: Progress | None
    ) -> None:
        self._cases, self._method, self._budget, self._clock = cases, method, budget, clock
        self._threads = (budget.threads or available_cores()) if method.is_ours() else 1
        self._answers = answers = open_answers(cases.count, cases.template.num_variables)
        answers.statuses[cases.is_contradicted], answers.lower_bounds[cases.is_contradicted] = (
            INFEASIBLE,
            math.inf,
        )
        self._stop_reasons: dict[int, StopReason] = {}
        self._progress, self._progress_due, self._lock = progress, 0.0, threading.Lock()
        self._has_ended = False

    def run(self) -> None:
        cases, template = self._cases, self._cases.template
        if len(rows := self._open_rows()):
            plan = Plan(
                changed(cases.model(rows[0]), observed=template.observed), self._method, self._budget.seed
            )
            seen = np.append(0, np.cumsum(cases.has_new_evidence[template.scope_variables]))
            varies = cases.has_new_costs | (np.diff(seen[template.scope_start]) > 0)
            for stage in (self._cut, self._eliminate, self._solve_each):
                if len(rows := self._open_rows()) and not self._clock.interrupted:
                    stage(plan, rows, varies)
        self._report(is_last=True)

    def batch(self, layout: Layout, ids: Any, was_interrupted: bool) -> Batch:
        self._has_ended = True
        answers = self._answers
        if was_interrupted:
            # Work may still be ending in the background. A row whose status is there is complete.
            statuses = answers.statuses.copy()
            answers = type(answers)(*(array.copy() for array in answers[:-1]), statuses)  # type: ignore[call-arg]
        return Batch.of(answers, dict(self._stop_reasons), was_interrupted, self._clock.seconds, layout, ids)

    def _open_rows(self) -> Ints:
        return np.flatnonzero(self._answers.statuses == OPEN)

    def _cut(self, plan: Plan, rows: Ints, varies: Ints) -> None:
        template = self._cases.template
        if template.num_factors > _MOST_CUT_FACTORS or plan.flips is None:
            return

        def worker() -> Worker:
            source = writable_source(template)
            if (cut := plan.cut(source)) is None:
                return lambda _: None
            shared = cut, _MOST_CUT_WORK, source, ledger_for(template, source), varies, self._cases.cases
            return partial(cut_cases, *shared, self._answers)

        self._spread(
            worker, rows, math.ceil(_CHUNK_OPERATIONS / (1 + _CUT_OPERATIONS * template.num_factors))
        )

    def _eliminate(self, plan: Plan, rows: Ints, varies: Ints) -> None:
        cases, template = self._cases, self._cases.template
        sharing = min(len(rows), _MOST_SHARING_EVIDENCE if cases.has_new_evidence.any() else _MOST_SHARING)
        loaded = cases.has_new_costs | (varies & (np.diff(template.scope_start) == 1))
        program = plan.program(
            writable_source(template), loaded, _OPERATIONS_PER_CASE * sharing, self._threads
        )
        if program is None:
            return

        def worker() -> Worker:
            source = writable_source(template)
            shared = program, lanes_for(program, source, loaded), source, ledger_for(template, source), varies
            return partial(eliminate_cases, *shared, cases.cases, self._answers)

        self._spread(
            worker, rows, DOUBLE_LANES * math.ceil(_CHUNK_OPERATIONS / DOUBLE_LANES / len(program.operands))
        )

    def _solve_each(self, plan: Plan, rows: Ints, _: Ints) -> None:
        """The first case has every thread, and shows whether the others gain from running side by side."""
        budget, answers, method = vars(self._budget).copy(), self._answers, plan.method()

        def keep(chunk: Ints) -> float:
            try:
                result = plan.solve(self._cases.model(case := int(chunk[0])), method, **budget)
            except UnsupportedModelError as error:
                # A refusal is an error only while there is nothing to lose.
                if (answers.statuses[~self._cases.is_contradicted] == OPEN).all():
                    raise
                logging.getLogger("mapbench").warning(f"Case {case} has no answer: {error}")
                answers.statuses[case] = STATUSES.index(Status.UNKNOWN)
                return 0.0
            if result.assignment is not None:
                answers.assignments[case] = result.assignment
            answers.energies[case], answers.lower_bounds[case] = result.energy, result.lower_bound
            answers.tolerances[case] = result.tolerance
            self._stop_reasons[case] = (
                StopReason.INTERRUPTED if self._clock.interrupted else result.stop_reason
            )
            answers.statuses[case] = STATUSES.index(result.status)
            if result.stop_reason == StopReason.INTERRUPTED:
                self._clock.interrupt()
            return result.seconds

        if keep(rows) < _THREADED_SECONDS:
            self._threads = 1
        elif self._threads > 1:
            budget["threads"] = max(1, self._threads // max(1, len(rows) - 1))
        self._spread(lambda: keep, rows[1:], 1)

    def _spread(self, worker: Callable[[], Worker], rows: Ints, size: int) -> None:
        """Each thread makes a worker, and gives it chunks of rows until none is left."""
        firsts = iter(range(0, len(rows), size))

        def work(_: object = None) -> None:
            try:
                solve_rows = worker()
                for first in firsts:
                    if self._clock.interrupted:
                        break
                    solve_rows(rows[first : first + size])
                    self._report()
            except BaseException:
                self._clock.interrupt()
                raise

        helpers = []
        with suppress(NoThreadError):
            for _ in range(min(self._threads, math.ceil(len(rows) / size)) - 1):
                helpers.append(StoppableThread(work, "mapbench-batch").start())
        try:
            work()
        finally:
            for helper in helpers:
                helper.wait()
        for helper in helpers:
            helper.answer()

    def _report(self, is_last: bool = False) -> None:
        if self._progress and not self._has_ended and (is_last or self._clock.seconds >= self._progress_due):
            with self._lock:
                self._progress_due = self._clock.seconds + _PROGRESS_SECONDS
                self._progress(int(np.count_nonzero(self._answers.statuses != OPEN)), self._cases.count)


class _ProgressLine:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._width = clock, 0

    def __call__(self, done: int, total: int) -> None:
        seconds = self._clock.seconds
        if seconds > _QUIET_SECONDS and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            self._show(f"{done:,} of {total:,} cases in {seconds:.0f} s; Ctrl-C keeps them")

    def clear(self) -> None:
        if self._width:
            self._show("")

    def _show(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)

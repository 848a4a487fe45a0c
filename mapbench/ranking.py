"""The k best assignments."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapbench.api import DEFAULT_TIME_LIMIT
from mapbench.model import Model
from mapbench.model.evidence import Assignment
from mapbench.options import Options, option
from mapbench.result import RESULT_FORMAT_VERSION, Result, StopReason, TraceRow, json_value
from mapbench.runtime.clock import Clock, OutOfTime
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers import registry, verdict
from mapbench.solvers.attempt import Attempt
from mapbench.solvers.incumbent import Incumbent
from mapbench.solvers.ranking.found import Entry, Found, allowed_gap
from mapbench.solvers.ranking.search import affordable_order, rank
from mapbench.solvers.ranking.spread import Spread
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, check_model, run_on
from mapbench.status import Exact, rounded_down, status_of

_NAME = "best-k"
_RESULTS_AFTER_CTRL_C = 10_000


class Ranking(list[Result]):
    """Results, best first."""

    stop_reason: StopReason
    """`completed` if every rank is optimal and nothing that was asked for is missing."""
    next_bound: float
    """The lower bound that a further rank would have; +inf if none can exist."""

    def to_json(self) -> dict[str, Any]:
        facts = {"format_version": RESULT_FORMAT_VERSION, **vars(self)}
        return json_value(facts) | {"results": [result.to_json() for result in self]}


@dataclass(frozen=True, kw_only=True)
class _Wanted(Options):
    k: int | None = option(help="The most results.", minimum=1)
    min_distance: int = option(help="In variables that differ.", minimum=1)
    within: float | None = option(help="Of the best energy.", minimum=0)


def best_k(
    model: Model,
    k: int | None = None,
    *,
    min_distance: int = 1,
    within: float | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    seed: int = 0,
    threads: int | None = None,
    start: Assignment | None = None,
) -> Ranking:
    """The `k` lowest assignments, best first; fewer if no more exist, or on a time-out or Ctrl-C.

    Each differs from those before it in at least `min_distance` variables, and its `status` and
    `lower_bound` are about all assignments that do. `within` keeps to energies at most so far above
    the best. With neither `k` nor `within`, this gives all the optimal ones.
    """
    wanted = _Wanted(k=k, min_distance=min_distance, within=None if within == math.inf else within)
    count, distance = wanted.k or math.inf, wanted.min_distance
    window = 0.0 if wanted.k is None and within is None else wanted.within
    window = math.inf if window is None else window
    budget, labels = Budget.of(time_limit, seed, threads), None
    check_model(model)
    if start is not None:
        labels = np.where(model.observed < 0, model.check_assignment(start), 0).astype(np.int32)

    with Clock().running() as clock, ctrl_c_held() as ctrl_c:
        attempt = Attempt(model, clock, budget, labels)
        begun: list[tuple[Run, Found | Spread]] = []

        def work() -> StopReason:
            run = attempt.set_up(registry.configured("auto", {}) if model.constraints else None)
            if (plan := affordable_order(run)) is None and run.rewriting:
                # Only regions will be eliminated, and each has a smaller rewriting of its own.
                run = run_on(model, clock, budget)
                run.start = labels
            ranker = Found(run, count, window) if distance == 1 else Spread(run, count, window, distance)
            run.offer(run.initial_labels())
            if run.bound == math.inf:
                return StopReason.COMPLETED
            begun.append((run, ranker))
            try:
                return rank(run, plan, ranker)
            except OutOfTime:
                return StopReason.TIME_LIMIT
            except MemoryError:
                return StopReason.MEMORY_LIMIT

        stop_reason = attempt.stop_reason(lambda: ctrl_c.beside(work, clock), _NAME)
        run = begun[0][0] if begun else attempt.started or attempt.stand_in()
        ranks, rest = begun[0][1].ranks() if begun else ([], run.energy_bound(run.bound))
        ranking = Ranking()
        if not ranks and rest < model.cutoff and stop_reason != StopReason.COMPLETED:
            obvious = verdict.conclude(run, _NAME, budget.seed, stop_reason)
            ranking += [obvious] * (obvious.assignment is not None)
        for entry, bound in ranks:
            if ctrl_c.pressed and len(ranking) >= _RESULTS_AFTER_CTRL_C:
                rest = bound
                break
            is_like_first = ranking and bound is entry.total
            ranking.append(
                _without_gap(run, entry, ranking[0])
                if is_like_first
                else _result(run, entry, bound, budget.seed, stop_reason)
            )
    ranking.stop_reason = StopReason.INTERRUPTED if ctrl_c.pressed else stop_reason
    ranking.next_bound = math.inf if rest >= model.cutoff else rounded_down(rest)
    return ranking


def _result(run: Run, entry: Entry, bound: Exact, seed: int, stop_reason: StopReason) -> Result:
    history = Incumbent(run.clock)
    history.bound_source = run.bound_source
    claims = verdict.Claims(entry.assignment, entry.total, entry.total, bound, allowed_gap(run, entry.total))
    return verdict.result_of(run, history, claims, _NAME, seed, stop_reason)


def _without_gap(run: Run, entry: Entry, like: Result) -> Result:
    """`_result` for a rank whose bound is its own total, without the fractions that were most of its cost."""
    energy, gap = entry.energy, allowed_gap(run, entry.total)
    (a, b), (c, d) = energy.as_integer_ratio(), entry.total.as_integer_ratio()
    bound = energy if a * d <= c * b else math.nextafter(energy, -math.inf)
    own: dict[str, Any] = {
        "assignment": entry.assignment,
        "energy": energy,
        "lower_bound": bound,
        "tolerance": gap,
    }
    status, trace = status_of(energy, energy, gap, run.model.cutoff), (TraceRow(like.seconds, energy, bound),)
    own |= {"status": status, "trace": trace, "details": dict(like.details)}
    return Result(**vars(like) | own)

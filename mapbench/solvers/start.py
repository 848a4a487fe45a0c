"""How a run starts."""

import math
import os
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mapbench.errors import InputError
from mapbench.kernels.normal_form import normal_form
from mapbench.model import Model
from mapbench.options import Options, option
from mapbench.runtime.clock import Clock
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run
from mapbench.status import rounded_down


@dataclass(frozen=True, kw_only=True)
class Budget(Options):
    """What every solver takes."""

    time_limit: float | None = option(None, help="Seconds; None for no limit.", minimum=0)
    seed: int = option(0, help="Seeds every random choice.", minimum=0)
    threads: int | None = option(None, help="None for every core.", minimum=1, maximum=4096)

    @classmethod
    def of(cls, time_limit: float | None, seed: int, threads: int | None) -> "Budget":
        return cls(time_limit=None if time_limit == math.inf else time_limit, seed=seed, threads=threads)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_run(model: Model, clock: Clock, budget: Budget, solver: Solver | None = None) -> Run:
    """Constraints become tables, unless `solver` takes them as they are."""
    check_model(model)
    if not model.constraints:
        return run_on(model, clock, budget)
    from mapbench.model.rewriting import rewritten

    rewriting = solver.rewriting(model) if solver else rewritten(model)
    run = run_on(rewriting.model if rewriting else model, clock, budget)
    run.rewriting = rewriting
    if run.bound == math.inf and normal_form(model.unconstrained()).impossible_factor is None:
        run.details["infeasible_because"] = "a constraint forbids all that the evidence allows"
    return run


def run_on(model: Model, clock: Clock, budget: Budget) -> Run:
    """With any constraints as `rows`. Its bound is infinite if some factor allows nothing."""
    graph, baseline, integer_costs, impossible = normal_form(model.unconstrained())
    time_limit = math.inf if budget.time_limit is None else budget.time_limit
    shared = clock, time_limit, np.random.default_rng(budget.seed), budget.threads or available_cores()
    run = Run(model, graph, integer_costs, *shared, baseline=baseline, setup_seconds=clock.seconds)
    if model.constraints:
        run.rows = rows = model.free_constraints()
        if (rows.penalty != np.floor(rows.penalty)).any():
            run.integer_costs, run.baseline = False, baseline._replace(is_whole=False)
    if model.cutoff < math.inf:
        excess = -rounded_down(baseline.floor - Fraction(model.cutoff))
        error = 2 * baseline.error(abs(excess), run.integer_costs)
        run.cutoff = math.nextafter(excess + error, math.inf) if error else excess
    if impossible is not None:
        factor = model.describe_factor(impossible)
        run.details["infeasible_because"] = f"{factor} forbids all that the evidence allows"
        run.bound, run.proof = math.inf, ([[]], math.inf)
    return run


def untimed_run(model: Model, seed: int = 0) -> tuple[Run, bool]:
    """A run with no time limit, and whether every factor allows something."""
    run = start_run(model, Clock.current() or Clock(), Budget(seed=seed))
    return run, run.bound < math.inf


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(f"a Model is needed, not a {type(model).__name__}; mapbench.read loads files")


def check_progress(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function that takes a trace row, not {progress!r}")

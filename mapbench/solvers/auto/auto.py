"""The default solver."""

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mapbench.errors import UnsupportedModelError
from mapbench.model import Model
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.solvers.auto import opening, tuning
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run

if TYPE_CHECKING:
    from mapbench.model.rewriting import Rewriting

_REWRITTEN_ENTRIES, _FEW_LINKS, _MOST_LINKS = 1 << 23, 4000, 50_000
_DENSE = 32
"""Factors for each variable."""


@dataclass(frozen=True, kw_only=True)
class Auto(Solver):
    """Simplify, search and prove together, giving time to what gains, until the gap closes.

    `details["steps"]` lists the steps that ran and what each gained, `details["tasks"]` the work that each
    task was given, and `details["left_out"]` those that did not fit in memory.
    """

    name = "auto"

    rounds: int | None = option(
        None, help="The most for each task, and proof nodes, on one thread: a run that repeats.", minimum=0
    )
    search_too: bool = option(True, help="False leaves only the work on the bound and the proof.")
    outside: bool = option(True, help="Let cpsat help with models that resist the prover.")

    def rewriting(self, model: Model) -> "Rewriting | None":
        """Unless its chains are many: they are of no use where they cross, or the model is dense."""
        from mapbench.model.rewriting import FEW_SUMS, rewritten

        count = model.num_variables
        links = FEW_SUMS * count if model.num_factors > _DENSE * count else _FEW_LINKS + count
        with contextlib.suppress(UnsupportedModelError):
            return rewritten(model, _REWRITTEN_ENTRIES, min(int(links), _MOST_LINKS))
        return None

    def search(self, run: Run) -> StopReason:
        is_small = run.graph.num_variables <= tuning.PROBE_NODES
        opens = self.search_too and (is_small or run.seconds_left > tuning.OPENING_SETUPS * run.setup_seconds)
        if opens and run.rows is None and (opening.cut_at_once(run) or opening.eliminated_at_once(run)):
            return StopReason.COMPLETED
        if run.seconds_left <= run.setup_seconds:
            return StopReason.TIME_LIMIT
        with run.clock.paused():
            from mapbench.solvers.auto.portfolio import TASKS
            from mapbench.solvers.auto.reduce.subproblem import Subproblem
            from mapbench.solvers.auto.scheduler import Scheduler
            from mapbench.solvers.auto.store import Store

            tasks = list(TASKS)
            if run.source.constraints:
                from mapbench.solvers.auto.rows import tasks_for

                tasks = tasks_for(run, tasks)

        tasks = [task for task in tasks if self.outside or task.name != "cpsat"]
        tasks = [task for task in tasks if self.search_too or (task.proves and task.name != "cpsat")]
        store = Store(run, Subproblem.root(run.links), run.wants_proof, opens * opening.opening_budget(run))
        try:
            Scheduler(store, tasks, self.rounds).run()
        finally:
            store.report()
        if store.is_done:
            return StopReason.COMPLETED
        if run.seconds_left <= run.setup_seconds:
            return StopReason.TIME_LIMIT
        return StopReason.CONVERGED if self.rounds is None else StopReason.ITERATION_LIMIT

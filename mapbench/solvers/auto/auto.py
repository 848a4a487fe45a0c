"""The default solver."""

from dataclasses import dataclass

from mapbench.options import option
from mapbench.result import StopReason
from mapbench.solvers.auto.cheap_elimination import eliminated_at_once
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Auto(Solver):
    """Simplify, search and prove together, by the model's structure, until the gap closes.

    `details["steps"]` lists the steps that ran and what each gained.
    """

    name = "auto"

    rounds: int | None = option(
        None, help="Breed so many solutions, then visit as many proof nodes: a run that repeats.", minimum=0
    )
    search_too: bool = option(True, help="False leaves only the work on the bound and the proof.")
    outside: bool = option(True, help="Let cpsat help with models that resist the prover.")

    def search(self, run: Run) -> StopReason:
        if self.search_too and eliminated_at_once(run):
            return StopReason.COMPLETED
        if run.seconds_left <= run.setup_seconds and not run.wants_proof:
            return StopReason.TIME_LIMIT
        with run.clock.paused():
            from mapbench.solvers.auto.campaign import Campaign

        campaign = Campaign(run, searches=self.search_too, outside=self.outside)
        try:
            campaign.work(self.rounds)
        finally:
            campaign.report()
        if campaign.prover.is_done:
            return StopReason.COMPLETED
        if run.clock.seconds + run.setup_seconds >= run.time_limit:
            return StopReason.TIME_LIMIT
        return StopReason.CONVERGED if self.rounds is None else StopReason.ITERATION_LIMIT

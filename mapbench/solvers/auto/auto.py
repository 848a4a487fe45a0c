"""The default solver."""

from dataclasses import dataclass

from mapbench.kernels.memory import fits, refusal
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.auto.cheap_elimination import eliminated_at_once, opening_budget
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Auto(Solver):
    """Simplify, search and prove together, by the model's structure, until the gap closes.

    `details["steps"]` lists the steps that ran and what each gained, and `details["left_out"]` those
    that did not fit in memory.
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
            from mapbench.solvers.auto.lean import leave_out, search_leanly
            from mapbench.solvers.auto.ledger import Ledger

        def work_together() -> bool:
            failed = opening_budget(run.graph) if self.search_too else 0.0
            campaign = Campaign(
                run, ledger, breeders=self._breeders(run), outside=self.outside, failed_budget=failed
            )
            try:
                campaign.work(self.rounds)
            finally:
                campaign.report()
            return campaign.prover.is_done

        ledger, is_done = Ledger(), None
        try:
            try:
                is_done = work_together()
            except MemoryError as error:
                leave_out(run, "search and proof together", error)
            if is_done is None:
                search_leanly(run, ledger, self.search_too)
                run.proof = run.proof or (([[]], 0.0) if run.wants_proof else None)
                is_done = run.gap_closed and not run.wants_proof
        finally:
            run.details["steps"] = ledger.steps()
        if is_done:
            return StopReason.COMPLETED
        if run.clock.seconds + run.setup_seconds >= run.time_limit:
            return StopReason.TIME_LIMIT
        return StopReason.CONVERGED if self.rounds is None else StopReason.ITERATION_LIMIT

    def _breeders(self, run: Run) -> int:
        """How many can work beside the prover. They start together, so none could judge that by itself."""
        proving, breeding = bytes_needed("prover", run.graph), bytes_needed("breeder", run.graph)
        for count in range(run.threads, 0, -1) if self.search_too else [0]:
            if fits(needed := proving + count * breeding):
                return count
        raise refusal("it", needed, "plain solvers take turns instead")

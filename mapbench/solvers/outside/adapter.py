"""What all outside solvers share: a clock that counts only their own work."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from mapbench.optional import require
from mapbench.result import StopReason
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Adapter(Solver):
    is_outside = True

    def search(self, run: Run) -> StopReason:
        with run.clock.paused():
            self.versions()  # Refuses what is not installed.
        # The normal form and the warm start's score were our work.
        run.clock.advance(-run.clock.seconds)
        run.trace[:] = [(0.0, cost, bound) for _, cost, bound in run.trace[-1:]]
        return StopReason.TIME_LIMIT if run.out_of_time else self.work(run)

    @abstractmethod
    def work(self, run: Run) -> StopReason:
        """As `Solver.search`, with the clock paused for all that is not the solver's own work."""


@dataclass(frozen=True, kw_only=True)
class Peer(Adapter):
    """A library that works on the run's graph, which has a factor or a row."""

    def work(self, run: Run) -> StopReason:
        if run.graph.num_factors or run.rows:
            return self.compete(run)
        with run.clock.paused():
            return run.solve_without_factors()

    @abstractmethod
    def compete(self, run: Run) -> StopReason: ...

    def library(self, module: str) -> Any:
        return require(module, self.packages[0])

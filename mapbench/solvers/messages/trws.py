"""Sequential tree-reweighted message passing."""

import bisect
import math
from dataclasses import dataclass

from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import memory_option
from mapbench.solvers.base import Solver
from mapbench.solvers.messages.bounds import report_dual_bound
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Trws(Solver):
    """Raise the dual bound of the local-polytope LP, and round the messages to labels on the way.

    Kolmogorov, "Convergent tree-reweighted message passing for energy minimization", 2006.
    """

    name = "trws"

    max_iterations: int = option(100_000, help="Each is a forward and a backward pass.", minimum=1)
    tolerance: float = option(1e-10, help="The relative rise of the bound that counts as none.", minimum=0)
    patience: int = option(50, help="The fewest iterations without a rise that end the run.", minimum=1)
    memory_mb: float | None = memory_option()

    def search(self, run: Run) -> StopReason:
        incidence = run.incidence
        # The rest of the set-up takes several times as long, and cannot be cut short.
        if run.out_of_time:
            return StopReason.TIME_LIMIT
        return self.improve(run, DualAscent(run.graph, incidence, run.slices(), self.memory_mb))

    def improve(self, run: Run, ascent: DualAscent) -> StopReason:
        """As `search`, going on from the messages of `ascent`, which the caller keeps."""
        try:
            stop_reason = self._iterate(run, ascent)
        finally:
            run.details["iterations"] = ascent.sweeps
        if ascent.envelope_error and stop_reason == StopReason.CONVERGED:
            report_dual_bound(run, ascent.graph, ascent.messages)
        return stop_reason

    def _iterate(self, run: Run, ascent: DualAscent) -> StopReason:
        began = ascent.sweeps
        checked, bounds = [began], [-math.inf]
        while (done := ascent.sweeps - began) < self.max_iterations:
            # A check costs about as much as a pass, so checks thin out as the run goes on.
            finished = ascent.sweep(min(1 + ascent.sweeps // 8, self.max_iterations - done), run.slices())
            bound = ascent.bound()
            source = BoundSource.EXACT_METHOD if ascent.infeasible else BoundSource.DUAL
            run.raise_bound(bound, source, rounding=0.0)
            if not run.gap_closed and (labels := ascent.round(run.slices())) is not None:
                run.offer(labels)
            if ascent.infeasible:
                run.prove_best()
            if run.gap_closed:
                return StopReason.COMPLETED
            if not finished or run.out_of_time:
                return StopReason.TIME_LIMIT
            # A slow climb needs a long look, so the window is at least the last fifth of the run.
            window_start = ascent.sweeps - max(self.patience, ascent.sweeps // 5)
            earlier = bounds[max(0, bisect.bisect(checked, window_start) - 1)]
            if bound - earlier <= self.tolerance * abs(bound):
                return StopReason.CONVERGED
            checked.append(ascent.sweeps)
            bounds.append(max(bound, bounds[-1]))
        return StopReason.ITERATION_LIMIT

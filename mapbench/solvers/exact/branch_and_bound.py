"""The solver `branch-and-bound`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mapbench.kernels.messages.rows import HUGE
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.solvers.base import Solver
from mapbench.solvers.exact.best_first import NAME, Arithmetic, BestFirst
from mapbench.solvers.run import Run

_OUTDATED = 4
"""A search starts afresh when the ceiling has fallen by this factor, for better units and a better order."""


@dataclass(frozen=True, kw_only=True)
class BranchAndBound(Solver):
    """Exact search with soft arc consistency, for many labels, higher orders and hard constraints."""

    name = NAME

    dives: int | None = option(None, help="Stop after this many. Default: at the proof.", minimum=1)

    def search(self, run: Run) -> StopReason:
        if run.graph.num_factors == 0:
            return run.solve_without_factors()
        done = sum(1 for _ in islice(dives(run), self.dives))
        if not run.gap_closed and run.out_of_time:
            return StopReason.TIME_LIMIT
        return (
            StopReason.ITERATION_LIMIT if done == self.dives and not run.gap_closed else StopReason.COMPLETED
        )


def dives(run: Run) -> Iterator[None]:
    """Yield between dives, until nothing is left below the run's target and its cutoff, which may fall."""
    graph = run.graph
    unary, entry = (
        float(costs.max(where=costs < np.inf, initial=0)) for costs in (graph.unary, graph.tables)
    )
    beyond_any = min(2 * (unary * graph.num_variables + entry * float(graph.weight.sum())) + 1, HUGE)

    def ceiling() -> float:
        cutoff = run.cutoff if run.is_exact(run.cutoff) else run.cutoff * (1 + 4 * run.rounding)
        return min(run.target, cutoff, beyond_any)

    run.offer(run.initial_labels())
    run.details["nodes"], search = 0, None
    while ceiling() > 0 and not run.out_of_time:
        if search is None or _OUTDATED * ceiling() < search.first_ceiling:
            search = BestFirst(run, ceiling())
        elif search.is_over:
            # Rounding may be all that keeps the gap open.
            if Arithmetic.reaching(ceiling(), run) == search.arithmetic:
                return
            search = BestFirst(run, ceiling())
        nodes = search.nodes
        search.lower_ceiling(ceiling())
        for labels in search.dive():
            run.offer(labels)
            search.lower_ceiling(max(ceiling(), 0))
        run.details["nodes"] += search.nodes - nodes
        bound = math.inf if search.bound >= beyond_any else search.bound
        if (proof := search.proof()) and run.safe_bound(bound) > (run.proof[1] if run.proof else 0):
            run.proof = proof, run.safe_bound(bound)
        run.raise_bound(bound, BoundSource.EXACT_METHOD)
        if search.is_over and run.gap_closed:
            return
        yield

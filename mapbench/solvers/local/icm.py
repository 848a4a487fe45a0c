"""Iterated conditional modes."""

from dataclasses import dataclass

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.local.single_site import sweep_labels
from mapbench.model.arrays import Ints
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Icm(Solver):
    """Iterated conditional modes: give each variable in turn its best label (Besag, 1986)."""

    name = "icm"

    max_sweeps: int = option(1000, help="Stop after this many, if not converged.", minimum=0, maximum=1e8)

    def search(self, run: Run) -> StopReason:
        require_room(self.name, run.graph)
        return descend(run, run.initial_labels(), self.max_sweeps)


def descend(run: Run, labels: Ints, max_sweeps: int = 1000) -> StopReason:
    """Improve `labels` in place until no single change helps, and offer them."""
    graph, count = run.graph, run.graph.num_variables
    cost = run.offer(labels)
    if graph.num_factors == 0:
        return run.solve_without_factors()
    ceiling, scratch = forbidden_price(graph), np.empty(graph.cardinalities.max())
    update, last_change, reason = 0, -1, StopReason.TIME_LIMIT
    try:
        for work in run.slices():
            # Updates past a full quiet round change nothing, so it does not matter where a slice ends.
            sweeps = min(max_sweeps, update // count + 2)
            update, changed, change = sweep_labels(
                graph, run.incidence, labels, sweeps, ceiling, scratch, update, work
            )
            last_change, cost = max(last_change, changed), cost + change
            run.note_progress(cost)
            if update > last_change + count or update == max_sweeps * count:
                reason = StopReason.CONVERGED if update > last_change + count else StopReason.ITERATION_LIMIT
                break
    finally:
        run.offer(labels)
        run.details["improving_sweeps"] = last_change // count + 1
    return reason


def forbidden_price(graph: FactorGraph) -> float:
    """A cost for a forbidden entry that is above what any variable's finite terms can add up to."""
    largest_entry = graph.tables.max(where=graph.tables < np.inf, initial=0) * graph.weight.max(initial=0)
    largest_unary = graph.unary.max(where=graph.unary < np.inf, initial=0)
    degree = np.bincount(graph.scope).max(initial=0)
    return 2 * float(largest_entry * degree + largest_unary) or 1.0

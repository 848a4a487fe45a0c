"""The simplest exact solver, as a check on all the others."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.elimination.enumeration import Enumeration, enumerate_labels
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class BruteForce(Solver):
    """Try every assignment, leaving out those that start worse than the best one ends."""

    name = "brute-force"

    max_assignments: float = option(1e12, help="Refuse a model with more assignments.", minimum=1)

    def search(self, run: Run) -> StopReason:
        graph = run.graph
        # A variable that a constraint adds has one allowed label, so it multiplies nothing.
        digits = np.log10(graph.cardinalities[: run.source.num_variables]).sum()
        if digits > math.log10(self.max_assignments) + 1e-9:
            raise UnsupportedModelError(
                f"brute-force would try about 10^{digits:.0f} assignments, more than "
                f"max_assignments={self.max_assignments:g}; milp and cpsat are exact on larger models"
            )
        require_room(self.name, graph)
        run.offer(run.initial_labels())
        free = np.flatnonzero(graph.cardinalities > 1)
        state = Enumeration(
            free=free,
            last_variable=np.maximum.reduceat(graph.scope, graph.scope_start[:-1]),
            labels=np.where(graph.cardinalities > 1, -1, 0).astype(np.int32),
            prefix_cost=np.zeros(len(free)),
            best=np.zeros(graph.num_variables, np.int32),
        )
        depth, best_cost = (0 if len(free) else -1), math.inf
        for work in run.slices():
            depth, cost = enumerate_labels(graph, run.incidence, state, depth, best_cost, work)
            if cost < best_cost:
                best_cost = cost
                run.offer(state.best)
            if depth < 0:
                run.prove_best()
                return StopReason.COMPLETED
        return StopReason.TIME_LIMIT

"""Local search whose every step is a minimum cut.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts" (2001).
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.cuts.metric import first_violation
from mapbench.kernels.factor_graph import FactorGraph, cheapest_labels
from mapbench.model.arrays import Ints
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.cut import unlimited
from mapbench.solvers.cuts.descent import Descent
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class _Moves(Solver):
    swaps: ClassVar[bool]

    max_cycles: int | None = option(
        None, help="Passes over all moves; None to go on until none helps.", minimum=1
    )

    def search(self, run: Run) -> StopReason:
        self._require_submodular_moves(run)
        graph = run.graph
        cheapest = np.empty(graph.num_variables, np.int32)
        cheapest_labels(graph.unary_start, graph.unary, cheapest)
        run.raise_bound(float(graph.unary[graph.unary_start[:-1] + cheapest].sum()), BoundSource.TABLE_MINIMA)
        labels = cheapest if run.best is None and run.start is None else run.initial_labels()
        # A variable in no factor needs no move.
        np.copyto(labels, cheapest, where=np.bincount(graph.scope, minlength=len(labels)) == 0)
        feasible = run.offer(labels) < math.inf
        if graph.num_factors == 0 or run.gap_closed:
            return StopReason.COMPLETED
        if not feasible and not self._repair(run, labels):
            return StopReason.TIME_LIMIT if run.out_of_time else StopReason.CONVERGED
        descent = Descent(run, labels, self.swaps)
        try:
            return descent.descend(self.max_cycles)
        finally:
            run.details.update(cycles=descent.cycles, cuts=descent.cuts)

    def _repair(self, run: Run, labels: Ints) -> bool:
        """Make the same moves on the number of forbidden entries, and say whether none is left."""
        graph = run.graph
        violations = graph._replace(
            unary=np.isinf(graph.unary) * (graph.num_factors + 1.0),
            weight=np.ones(graph.num_factors),
            tables=np.isinf(graph.tables).astype(np.float64),
        )
        Descent(run.part(violations, integer_costs=True), labels, self.swaps).descend(None)
        return run.offer(labels) < math.inf

    def _require_submodular_moves(self, run: Run) -> None:
        run.require_pairwise(self.name)
        if violation := first_violation(run.graph, self.swaps, run.slices()):
            edge, alpha, a, b = violation
            raise UnsupportedModelError(
                f"{self.name} takes {'semi-metric' if self.swaps else 'metric'} tables, but "
                f"{run.model.describe_factor(run.graph.origin[edge])} has T({a}, {b}) + T({alpha}, {alpha}) > "
                f"T({a}, {alpha}) + T({alpha}, {b}); trws and loc take any table"
            )


@dataclass(frozen=True, kw_only=True)
class Expansion(_Moves):
    """Let any set of variables take the label α at once, for each α in turn.

    Every table must have T(a, b) + T(α, α) ≤ T(a, α) + T(α, b), as a metric does.
    """

    name = "expansion"
    swaps = False


@dataclass(frozen=True, kw_only=True)
class Swap(_Moves):
    """Let the variables labelled α or β choose again between the two, for each pair in turn.

    Every table must have T(α, α) + T(β, β) ≤ T(α, β) + T(β, α), as a semi-metric does.
    """

    name = "swap"
    swaps = True


def expansion_applies(graph: FactorGraph) -> bool:
    return graph.is_pairwise and first_violation(graph, False, unlimited()) is None


def swap_applies(graph: FactorGraph) -> bool:
    return graph.is_pairwise and first_violation(graph, True, unlimited()) is None

"""Local search whose every step is a minimum cut.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts" (2001).
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.cuts.metric import first_violation
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.propagation import UNTIMED
from mapbench.model.arrays import Ints
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.descent import descend
from mapbench.solvers.cuts.movers import Expander, Mover, Swapper
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class _Moves(Solver):
    mover: ClassVar[type[Mover]]

    max_cycles: int | None = option(
        None, help="Passes over all moves; None to go on until none helps.", minimum=1
    )

    def search(self, run: Run) -> StopReason:
        self._require_submodular_moves(run)
        graph = run.graph
        require_room(self.name, graph)
        cheapest = run.cheapest_labels()
        run.raise_bound(float(graph.unary[graph.unary_start[:-1] + cheapest].sum()), BoundSource.TABLE_MINIMA)
        labels = cheapest if run.best is None and run.start is None else run.initial_labels()
        # A variable in no factor needs no move.
        np.copyto(labels, cheapest, where=np.bincount(graph.scope, minlength=len(labels)) == 0)
        cost = run.offer(labels)
        if graph.num_factors == 0 or run.gap_closed:
            return StopReason.COMPLETED
        if cost == math.inf:
            self._repair(run, labels)
            cost = run.offer(labels)
        if run.out_of_time:
            return StopReason.TIME_LIMIT
        if cost == math.inf:
            return StopReason.CONVERGED
        return descend(self.mover(run, labels), cost, self.max_cycles)

    def _repair(self, run: Run, labels: Ints) -> None:
        """Make the same moves on the number of forbidden entries, in the hope of leaving none."""
        graph = run.graph
        violations = graph._replace(
            unary=np.isinf(graph.unary) * (graph.num_factors + 1.0),
            weight=np.ones(graph.num_factors),
            tables=np.isinf(graph.tables).astype(np.float64),
        )
        part = run.part(violations, integer_costs=True)
        descend(self.mover(part, labels), part.offer(labels), None)

    def _require_submodular_moves(self, run: Run) -> None:
        run.require_pairwise(self.name)
        swaps = self.mover is Swapper
        if violation := first_violation(run.graph, swaps, run.slices()):
            edge, alpha, a, b = violation
            factor = run.model.describe_factor(run.graph.origin[edge])
            raise UnsupportedModelError(
                f"{self.name} takes {'semi-metric' if swaps else 'metric'} tables, but "
                f"{factor} has T({a}, {b}) + T({alpha}, {alpha}) > "
                f"T({a}, {alpha}) + T({alpha}, {b}); trws and loc take any table"
            )


@dataclass(frozen=True, kw_only=True)
class Expansion(_Moves):
    """Let any set of variables take the label α at once, for each α in turn.

    Every table must have T(a, b) + T(α, α) ≤ T(a, α) + T(α, b), as a metric does.
    """

    name = "expansion"
    mover = Expander


@dataclass(frozen=True, kw_only=True)
class Swap(_Moves):
    """Let the variables labelled α or β choose again between the two, for each pair in turn.

    Every table must have T(α, α) + T(β, β) ≤ T(α, β) + T(β, α), as a semi-metric does.
    """

    name = "swap"
    mover = Swapper


def expansion_applies(graph: FactorGraph) -> bool:
    return graph.is_pairwise and first_violation(graph, False, UNTIMED) is None


def swap_applies(graph: FactorGraph) -> bool:
    return graph.is_pairwise and first_violation(graph, True, UNTIMED) is None
